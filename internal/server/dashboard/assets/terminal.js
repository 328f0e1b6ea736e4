// Text that was written for a terminal, or that has characters which a page cannot show.

/** Colours and cursor moves, and short sequences such as the `ESC ( B` of `tput sgr0`. None of them can hold words. */
const escapeSequence = /\x1b(\[[0-?]*[ -/]*[@-~]|[ -/]*[0-~])/g;
/** A window's title, or the address of a link. */
const titleSequence = /\x1b\][^\x07\x1b\n]*(\x07|\x1b\\)/g;
const control = /[^\P{Cc}\t\n]|\p{Bidi_Control}/gu;

/** Drops a terminal's colours, and unmasks characters that could hide or reorder text. @param {string} text */
export const inert = (text) => text.replace(escapeSequence, "").replace(/\r+\n?/g, "\n").replace(control, "\ufffd");

/** What a terminal shows of a line in the end: a carriage return starts it again, as in a progress bar. @param {string} line */
export const lastState = (line) => line.replace(titleSequence, "").replace(escapeSequence, "").split("\r").findLast(Boolean) ?? "";

/** Shows each invisible character of a file's line or name as a symbol, such as ␛ or ⟨U+200B⟩. @param {string} text */
export const withSymbols = (text) =>
  text.replace(/[^\P{Cc}\t]|\p{Cf}/gu, (character) => {
    const code = character.codePointAt(0) ?? 0;
    return code < 0x20 ? String.fromCodePoint(0x2400 + code) : `⟨U+${code.toString(16).toUpperCase().padStart(4, "0")}⟩`;
  });
