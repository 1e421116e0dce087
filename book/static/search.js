// Adds to Sphinx's search a line of context for each result, and the papers' exhibits by number.
// cpscli/report/search.py writes the data as scripts, because fetch() fails from file://.
"use strict";

const BookSearch = {
  CONTEXT_LENGTH: 220, // characters
  LEADING_LENGTH: 60, // characters before the first match
  MIN_SENTENCE_LENGTH: 50,

  // Returns the exhibits that a query such as "Table 3" or "wu figure 7" names.
  findExhibits(query) {
    const match = query.match(/\b(tab|fig)[a-z]*\.?\s*(\d+)/i);
    if (!match) return [];
    const name = `${match[1].toLowerCase() === "tab" ? "Table" : "Fig."} ${match[2]}`;
    const exhibits = PAPER_EXHIBITS.filter((exhibit) => exhibit.name === name);
    const ofNamedPaper = exhibits.filter(({ label }) => query.toLowerCase().includes(label.split("-")[0]));
    return ofNamedPaper.length ? ofNamedPaper : exhibits;
  },

  // Called by a page's passage script. Adds the best passage to each of that page's results.
  showContext(page, passages) {
    const query = new URLSearchParams(location.search).get("q").trim().toLowerCase();
    const stemmer = new Stemmer();
    const words = splitQuery(query).filter((word) => !stopwords.includes(word));
    const terms = [query, ...words.map((word) => stemmer.stemWord(word).replace(/i$/, ""))];
    const scorePassage = (passage) => terms.filter((term) => passage.toLowerCase().includes(term)).length +
      (passage.length >= BookSearch.MIN_SENTENCE_LENGTH ? 0.5 : 0);
    const best = passages.reduce((a, b) => (scorePassage(b) > scorePassage(a) ? b : a), "");
    const matchIndex = terms.map((term) => best.toLowerCase().indexOf(term)).find((index) => index >= 0) ?? 0;
    const start = matchIndex > BookSearch.LEADING_LENGTH ? best.lastIndexOf(" ", matchIndex - BookSearch.LEADING_LENGTH) + 1 : 0;
    const end = start + BookSearch.CONTEXT_LENGTH;
    const text = (start ? "… " : "") + best.slice(start, end) + (end < best.length ? "…" : "");
    for (const item of document.querySelectorAll("ul.search > li")) {
      if (item.dataset.page === page) BookSearch.appendContext(item, text, words);
    }
  },

  appendContext(item, text, words) {
    if (item.querySelector(".context")) return;
    const context = Object.assign(document.createElement("p"), { className: "context", textContent: text });
    item.append(context);
    for (const word of words) _highlightText(context, word, "highlighted");
  },

  loadScript(path) {
    const src = document.documentElement.dataset.content_root + path;
    document.head.append(Object.assign(document.createElement("script"), { src }));
  },

  requestContext(item) {
    const [, page, anchor] = item.querySelector("a").getAttribute("href").match(/^(.*)\.html#?(.*)/);
    const exhibit = PAPER_EXHIBITS.find(({ label }) => label === anchor);
    if (exhibit) return BookSearch.appendContext(item, exhibit.caption, []);
    item.dataset.page = page;
    BookSearch.loadScript(`_search/${page}.js`);
  },

  install(resultsElement) {
    const performSearch = Search._performSearch;
    Search._performSearch = (query, ...terms) => {
      const exhibits = BookSearch.findExhibits(query).map(({ page, title, label }) => [page, title, `#${label}`, null, 1000, ""]);
      return [...performSearch(query, ...terms), ...exhibits.reverse()]; // shown last to first
    };
    new MutationObserver((mutations) => {
      const nodes = mutations.flatMap((mutation) => [...mutation.addedNodes]);
      nodes.filter((node) => node.nodeName === "LI").forEach(BookSearch.requestContext);
    }).observe(resultsElement, { childList: true, subtree: true });
  },
};

// Registered before Sphinx's own listener, which starts the search.
document.addEventListener("DOMContentLoaded", () => {
  const resultsElement = document.getElementById("search-results");
  if (resultsElement && typeof Search !== "undefined") BookSearch.install(resultsElement);
});
