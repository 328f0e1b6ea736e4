// Text that was written for a terminal, or that has characters which a page cannot show.

/** Colours and cursor moves, titles and links, and short sequences such as the `ESC ( B` of `tput sgr0`. */
const escapeSequence = /\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)|[ -/]*[0-~])/g;
const control = /[^\P{Cc}\t\n]|\p{Bidi_Control}/gu;

/** Drops a terminal's colours, and unmasks characters that could hide or reorder text. @param {string} text */
export const inert = (text) => text.replace(escapeSequence, "").replace(/\r+\n?/g, "\n").replace(control, "\ufffd");

/** What a terminal shows of a line in the end: a carriage return starts it again, as in a progress bar. @param {string} line */
export const lastState = (line) => line.replace(escapeSequence, "").split("\r").findLast(Boolean) ?? "";

/** Replaces each control character with its symbol, such as ␛, so that none of a file's content is dropped. @param {string} text */
export const withSymbols = (text) => text.replace(/[\0-\x08\x0b-\x1f]/g, (c) => String.fromCharCode(0x2400 + c.charCodeAt(0)));
