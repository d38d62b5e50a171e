// Deals stored draws to the reader. Values, and the standing of every tally, come from the build.
(() => {
  "use strict";
  const dealer = document.querySelector(".thornbench-dealer");
  const { claims, colours } = JSON.parse(dealer.dataset.game);
  if (!claims.length) return;
  const STANDINGS = [
    ["died", "settled"],
    ["died", "provisional"],
    ["undecided", "provisional"],
    ["survived", "provisional"],
    ["survived", "settled"],
  ];
  const plural = (count, unit) => `${count.toLocaleString("en")} ${unit}${count === 1 ? "" : "s"}`;
  const capital = (word) => word[0].toUpperCase() + word.slice(1);
  let deck, dealt, deals;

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

  function judge(claim, draws) {
    const defined = draws.filter((draw) => claim.defined[draw]);
    const held = defined.filter((draw) => claim.holds[draw]).length;
    const [verdict, standing] = STANDINGS[claim.borders[defined.length].filter((border) => held >= border).length];
    const tally = withCount("tally", defined.length, `${held.toLocaleString("en")} of ${plural(defined.length, "draw")}`);
    return { defined, held, verdict, standing, tally };
  }

  function coloured(made, { verdict, standing }) {
    made.style.setProperty("--verdict", colours[verdict]);
    Object.assign(made.dataset, { dealtVerdict: verdict, settled: standing === "settled" });
    return made;
  }

  function conclusion({ verdict, held, defined: { length: draws } }) {
    if (draws === 0) return "Nothing to publish: the statistic is undefined here.";
    if (draws === 1) return `You would have ${held ? "published" : "dropped"} this claim, on the strength of 1 draw.`;
    return {
      survived: `You would have published it as a survivor of ${draws} draws.`,
      died: `You would have published it as dead after ${draws} draws.`,
      undecided: `You would have said that ${draws} draws cannot tell.`,
    }[verdict];
  }

  function value(claim, draw) {
    const held = claim.holds[draw];
    const made = element("li", held ? "held" : "", `${held ? "●" : "○"} ${claim.shown[draw]}`);
    made.title = `Draw ${draw + 1} of the long run: ${held ? "held" : "did not hold"}`;
    return made;
  }

  function card(claim, hand) {
    const found = judge(claim, hand);
    const count = found.defined.length;
    const sorted = [...found.defined].sort((a, b) => claim.ranks[a] - claim.ranks[b]);
    const ends = [...new Set([sorted[0], sorted.at(-1)])].map((draw) => claim.shown[draw] ?? "undefined");
    const made = element(
      "div",
      "dealt",
      element("p", "verdict", `${capital(found.verdict)}, ${found.standing}: held on `, found.tally),
      element("p", "statement given", claim.statement),
      element("p", "", "Rule: ", element("span", "given", claim.rule), ". You got ",
        withCount("counted", count, `${ends.join(" to ")} (${plural(count, "draw")})`), ".",
        hand.length > count ? ` It is undefined on ${plural(hand.length - count, "more draw")}.` : ""),
      element("ul", "values given", ...found.defined.map((draw) => value(claim, draw))),
      element("p", "conclusion", conclusion(found)),
    );
    return coloured(made, found);
  }

  function runningLine(claim) {
    const found = judge(claim, dealt);
    const name = element("strong", "given", capital(claim.name));
    return coloured(element("p", "", name, ": held on ", found.tally, `. ${capital(found.verdict)}, ${found.standing}.`), found);
  }

  function reset() {
    [deck, dealt, deals] = [[...claims[0].holds.keys()], [], 0];
    for (const part of [".running", ".hand"]) dealer.querySelector(part).replaceChildren();
  }

  function deal(count) {
    // No draw is dealt twice, or the running tally would count it as two.
    const ranOut = deck.length < count;
    if (ranOut) reset();
    const hand = Array.from({ length: count }, () => deck.splice(Math.floor(Math.random() * deck.length), 1)[0]);
    dealt.push(...hand);
    deals += 1;
    const which = count > 5 ? "" : `, numbered ${hand.map((draw) => draw + 1).join(", ")} in the long run`;
    const heading = `Running tally, after ${plural(deals, "deal")}${ranOut ? " (the deck ran out, so it starts again)" : ""}:`;
    dealer.querySelector(".running").replaceChildren(element("p", "given", heading), ...claims.map(runningLine));
    dealer.querySelector(".hand").replaceChildren(
      element("p", "given", `Deal ${deals}: ${plural(count, "draw")}${which}.`),
      element("div", "cards", ...claims.map((claim) => card(claim, hand))),
    );
  }

  for (const button of dealer.querySelectorAll("[data-deal]")) {
    button.addEventListener("click", () => deal(Number(button.dataset.deal)));
  }
  dealer.querySelector("[data-reset]").addEventListener("click", reset);
  dealer.querySelector(".controls").hidden = false;
  reset();
})();
