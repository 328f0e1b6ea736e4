// What a run has gained over one agent, and what working ahead has wasted.
import { h } from "../dom.js";
import { cost, count, duration, sentence } from "../format.js";
import { card, table } from "./bits.js";

/** @param {API.Report} report */
export function gain(report) {
  const { oneAgent, wasted } = report;
  return (oneAgent || wasted) && h("div.sides", {},
    oneAgent && card("Against one agent",
      h("p", {}, sentence(oneAgent.verdict), "."),
      table("Against one agent", ["Who", ">Time", ">Cost"], [
        { key: "run", cells: ["This run", duration(oneAgent.runSeconds), cost(report)] },
        { key: "one", cells: ["One agent (an estimate)", duration(oneAgent.seconds), cost(oneAgent)] },
      ]),
      h("p.muted", {}, "The estimate is the same planning and tasks in turn, then one review and one run of the gates. Neither time has waits for people or providers.")),
    wasted && card("Wasted by working ahead",
      table("Wasted by working ahead", ["What", ">Time", ">Cost"], [
        { key: "agents", cells: [`${count(wasted.attempts, "attempt")} and ${count(wasted.reviews, "review")}`, duration(wasted.seconds), cost(wasted)] },
        { key: "gates", cells: ["Gates", duration(wasted.gateSeconds), ""] },
      ])));
}
