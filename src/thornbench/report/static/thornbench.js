// Mends the theme on phones and in search.
document.addEventListener("DOMContentLoaded", () => {
  // On a phone the cards fold, so that the first screen holds the verdicts.
  if (matchMedia("(max-width: 700px)").matches) {
    for (const more of document.querySelectorAll(".thornbench-card details")) more.open = false;
  }

  // The theme leaves its drawer over the section that was asked for.
  for (const drawer of document.querySelectorAll("dialog[id$=sidebar-modal]")) {
    drawer.addEventListener("click", (event) => event.target.closest("a[href]") && drawer.close());
  }

  if (typeof Search === "undefined") return;

  // Sphinx writes the headings in its index as markup.
  const asText = (text) => Object.assign(document.createElement("p"), { textContent: text }).innerHTML;
  const headings = Object.entries(Search._index.alltitles).map(([heading, places]) => [asText(heading), places]);
  Search._index.alltitles = Object.fromEntries(headings);

  // Sphinx quotes the top of the page, which is a list of contents. This quotes the sentence that matches.
  Search.makeSearchSummary = (html, stems) => {
    const article = new DOMParser().parseFromString(html, "text/html").querySelector("article");
    for (const other of article.querySelectorAll(".headerlink, .toctree-wrapper, script, style")) other.remove();
    const sentences = [...article.querySelectorAll("p, li, dt, tr, figcaption, pre")]
      .filter((block) => !block.querySelector("p"))
      .map((block) => (block.cells ? [...block.cells].map((cell) => cell.textContent).join(" · ") : block.textContent))
      .flatMap((text) => text.replace(/\s+/g, " ").trim().split(/(?<=[.?!]) /));
    // A stem may end in a letter that its word lacks, as "studi" does.
    const starts = [...stems].map((stem) => (stem.length > 3 ? stem.replace(/[ie]$/, "") : stem));
    const words = new URLSearchParams(location.search).get("q").toLowerCase().split(/\s+/).filter(Boolean);
    const matches = (sentence) => [...starts, ...words].filter((word) => sentence.toLowerCase().includes(word));
    const best = sentences.reduce((a, b) => (matches(b).length > matches(a).length ? b : a), sentences[0] ?? "");
    const start = Math.max(best.toLowerCase().indexOf(matches(best)[0]) - 160, 0);
    const text = (start ? "…" : "") + best.slice(start, start + 320) + (best.length > start + 320 ? "…" : "");
    return Object.assign(document.createElement("p"), { className: "context", textContent: text });
  };
});
