// Deals stored draws to the reader. Values, and the verdict for every tally, come from the build.
"use strict";

document.addEventListener("DOMContentLoaded", () => {
  const dealer = document.querySelector(".thornbench-dealer");
  if (!dealer) return;
  const claims = JSON.parse(dealer.dataset.claims);
  const plural = (count, unit) => `${count} ${unit}${count === 1 ? "" : "s"}`;

  function element(tag, className, ...children) {
    const made = document.createElement(tag);
    made.className = className;
    made.append(...children);
    return made;
  }

  function withCount(className, draws, text) {
    const span = element("span", className, text);
    span.dataset.draws = draws;
    return span;
  }

  function deal(count) {
    const hand = new Set();
    while (hand.size < count) hand.add(Math.floor(Math.random() * claims[0].holds.length));
    return [...hand];
  }

  function conclusion(verdict, held, draws) {
    if (draws === 0) return "Nothing to publish: the statistic is undefined here.";
    if (draws === 1) {
      const paper = held ? "You would have published this claim" : "You would have dropped this claim";
      return `${paper}, on the strength of 1 draw.`;
    }
    return {
      survived: `You would have published it as a survivor of ${draws} draws.`,
      died: `You would have published it as dead after ${draws} draws.`,
      undecided: `You would have said that ${draws} draws cannot tell.`,
    }[verdict];
  }

  function card(claim, hand) {
    const defined = hand.filter((draw) => claim.defined[draw]);
    const sorted = [...defined].sort((a, b) => claim.ranks[a] - claim.ranks[b]);
    const held = defined.filter((draw) => claim.holds[draw]).length;
    const verdict = claim.verdicts[defined.length][held];
    const count = plural(defined.length, "draw");
    const ends = [...new Set([sorted[0], sorted.at(-1)])].map((draw) => claim.shown[draw] ?? "undefined");
    const dots = element("p", "dots", ...defined.map((draw) => (claim.holds[draw] ? "● " : "○ ")));
    dots.setAttribute("aria-hidden", "true");
    const leftOut = hand.length - defined.length;
    const made = element(
      "div",
      "thornbench-card",
      element("p", "verdict", `${verdict[0].toUpperCase()}${verdict.slice(1)}: held on `,
        withCount("tally", defined.length, `${held} of ${count}`)),
      element("p", "statement given", claim.statement),
      element("p", "", "Rule: ", element("span", "given", claim.rule), ". You got ",
        withCount("counted", defined.length, `${ends.join(" to ")} (${count})`), ".",
        leftOut ? ` It is undefined on ${plural(leftOut, "more draw")}.` : ""),
      dots,
      element("p", "conclusion", conclusion(verdict, held, defined.length)),
    );
    made.style.setProperty("--claim", claim.colour);
    made.dataset.dealtVerdict = verdict;
    return made;
  }

  let deals = 0;
  function show(count) {
    const hand = deal(count);
    const which = count > 5 ? "" : `, numbered ${hand.map((draw) => draw + 1).join(", ")} in the long run`;
    dealer.querySelector(".hand").replaceChildren(
      element("p", "given", `Deal ${++deals}: ${plural(count, "draw")}${which}.`),
      element("div", "thornbench-cards", ...claims.map((claim) => card(claim, hand))),
    );
  }

  for (const button of dealer.querySelectorAll("[data-deal]")) {
    button.addEventListener("click", () => show(Number(button.dataset.deal)));
  }
  dealer.querySelector(".controls").hidden = false;
});
