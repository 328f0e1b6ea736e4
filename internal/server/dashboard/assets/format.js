const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const fraction = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 });
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const calendar = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const zoned = new Intl.DateTimeFormat(undefined, { weekday: "short", day: "numeric", month: "short", hour: "numeric", minute: "2-digit", timeZoneName: "short" });

/** @param {number} n */
export const amount = (n) => compact.format(n);

/** Less than a cent is not rounded to nothing. @param {number} usd */
export const money = (usd) => "$" + (usd > 0 && usd < 0.01 ? fraction.format(usd) : usd.toFixed(2));

/** @param {string} time */
export const timeOfDay = (time) => clock.format(new Date(time));

/** @param {string} time */
export const date = (time) => calendar.format(new Date(time));

/** @param {string} time */
export const dateAndZone = (time) => zoned.format(new Date(time));

/** @param {number} n @param {string} noun */
export const count = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;

/** @param {string} commit */
export const short = (commit) => commit.slice(0, 8);

/** @param {string} text */
export const firstLine = (text) => text.trim().split("\n", 1)[0].replace(/^(.{200}).+/u, "$1…");

/** Capitalizes the first word, unless it is the name of a file or the like. @param {string} text */
export const sentence = (text) => text.replace(/^[a-z](?=[a-z']*[,:;]?(\s|$))/, (letter) => letter.toUpperCase());

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 10) return `${+seconds.toFixed(1)}s`;
  const whole = Math.round(seconds);
  const [hours, minutes, rest] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60, whole % 60];
  if (hours > 0) return minutes ? `${hours}h ${minutes}m` : `${hours}h`;
  if (minutes > 0) return rest ? `${minutes}m ${rest}s` : `${minutes}m`;
  return `${rest}s`;
}

/** @param {API.Usage} usage */
const usage = ({ tokens, usd }) => [tokens && `${amount(tokens)} tokens`, usd && money(usd)].filter(Boolean).join(" · ");

/** What something has cost. Turns of unknown cost are never shown as free. @param {API.Account} account */
export function cost({ tokens, usd, estimated, unmeteredTurns, unreported }) {
  if (!tokens && !usd) return unreported ? "not reported yet" : unmeteredTurns ? "unmetered" : "nothing billed";
  if (!estimated) return `${amount(tokens)}${unmeteredTurns || unreported ? "+" : ""} tokens${usd ? " · " + money(usd) : ""}`;
  const inFull = estimated.tokens === tokens && estimated.usd === usd;
  return `${usage({ tokens, usd })} (${inFull ? "" : usage(estimated) + " of that "}estimated)`;
}
