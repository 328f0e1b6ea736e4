// An agent that gets no turns for now, because of its provider.
import { path, send } from "../api.js";
import { h } from "../dom.js";
import { dateAndZone, timeOfDay } from "../format.js";
import { form } from "./form.js";
import { block } from "./text.js";

/** @param {API.Pause} pause */
export const whyPaused = (pause) => `Agent ${pause.agent} is paused, because ${pause.cause === "away" ? "its provider is away" : "it has reached a usage limit"}`;

/** @param {API.Run} run @param {API.Pause} pause */
export const pauseCard = (run, pause) =>
  h("section.card.pause.stack", { key: "pause " + pause.agent },
    h("h2.text", {}, whyPaused(pause)),
    h("p.text", {},
      pause.resets ? "The limit resets on " : "The next try is at ",
      h("time", { datetime: pause.until }, pause.resets ? dateAndZone(pause.until) : timeOfDay(pause.until)),
      pause.fallback ? `. Until then, agent ${pause.fallback} takes its turns.` : ". The run goes on by itself."),
    pause.detail && block("The provider's words", pause.detail),
    form({ key: `probe ${run.id} ${pause.agent}`, subject: run.id, act: () => probe(run.id) }, h("div.row", {}, h("button.button", {}, "Try now"))));

/** @param {string} run */
async function probe(run) {
  await send("POST", path`/runs/${run}/probe`);
  return "The provider is being tried now.";
}
