// Scores and a confusion matrix, by data, method, window length, split and size.
"use strict";

Explorer.register("explore-scores", ({ classes, first: defaultChoice, runs }) => {
  const { html } = Explorer;
  const AXES = ["Data", "Method", "Window length", "Split", "Size"];
  const METHOD_AXIS = 1;
  const axisValues = AXES.map((_, axis) => [...new Set(runs.map((run) => run.choice[axis]))]);

  const selects = AXES.map((title, axis) => {
    const options = axisValues[axis].map((value) => html("option", { value }));
    const name = title.toLowerCase().replace(" ", "_");
    const select = html("select", { id: `explore-${axis}`, name }, options);
    select.value = defaultChoice[axis];
    return select;
  });
  const summary = html("div", { class: "summary", role: "status" });
  const detail = html("div", {});

  const getChoice = () => selects.map((select) => select.value);
  const findRun = (choice) => runs.find((run) => run.choice.every((value, axis) => value === choice[axis]));
  const findRunWith = (axis, value) => findRun(getChoice().with(axis, value));

  function renderSummary(run) {
    return Object.entries(run.figures).map(([name, text]) => html("div", {}, html("small", {}, name), " ", text));
  }

  function renderMissingNotice() {
    const suggestions = AXES.flatMap((title, axis) =>
      axisValues[axis].filter((value) => findRunWith(axis, value)).slice(0, 1)
        .map((value) => `${title.toLowerCase()} ${value}`));
    const hint = suggestions.length ? suggestions.join(", or ") : "the first window length, split and size";
    return [html("p", {}, `There is no record of this combination. Try ${hint}.`)];
  }

  function renderMatrix({ counts, scores, scored, choice: [dataset] }) {
    const names = classes[dataset];
    const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
    const presentClasses = [...names.keys()].filter((index) => sum(counts[index]) + sum(counts.map((row) => row[index])));
    const headings = ["True", "F1", ...presentClasses.map((index) => (index ? String(index) : "N")), "Recall", "Precision"];
    const rows = presentClasses.map((actual) => {
      const cells = presentClasses.map((predicted) => {
        const fraction = counts[actual][predicted] / (sum(counts[actual]) || 1);
        const attributes = { class: fraction > 0.6 ? "count dark" : "count", style: `--fraction: ${fraction}` };
        return html("td", attributes, String(counts[actual][predicted]));
      });
      const prefix = actual && names[actual] !== `fault ${actual}` ? `${actual}: ` : "";
      const name = prefix + names[actual] + (scored.includes(actual) ? "" : "*");
      const [recall, precision, f1] = scores[actual].map((text) => html("td", {}, text));
      return html("tr", {}, html("th", { scope: "row" }, name), f1, cells, recall, precision);
    });
    const hasUnscored = presentClasses.some((index) => !scored.includes(index));
    const footnote = hasUnscored ? " A star marks a class too rare to count in the averages." : "";
    const table = html("table", { class: "matrix" },
      html("thead", {}, html("tr", {}, headings.map((heading) => html("th", { scope: "col" }, heading)))),
      html("tbody", {}, rows));
    return [
      html("p", { class: "title" }, `Test samples by true class (down) and predicted class (across).${footnote}`),
      html("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": "Confusion matrix" }, table),
    ];
  }

  function renderRanking() {
    const methodRuns = axisValues[METHOD_AXIS].map((method) => findRunWith(METHOD_AXIS, method)).filter(Boolean);
    const items = methodRuns.sort((a, b) => b.macro - a.macro).map((run) =>
      html("li", { "aria-current": run.choice[METHOD_AXIS] === selects[METHOD_AXIS].value },
        html("span", {}, run.choice[METHOD_AXIS]), html("span", {}, run.macro.toFixed(2)),
        html("span", { class: "bar", style: `width: ${100 * run.macro}%` })));
    const title = html("p", { class: "title" }, "Macro-F1 of every method run with this length, split and size.");
    return items.length ? [title, html("ol", { class: "ranking" }, items)] : [];
  }

  function render() {
    selects.forEach((select, axis) => {
      for (const option of select.options) {
        option.textContent = option.value + (findRunWith(axis, option.value) ? "" : " (not run)");
      }
    });
    const run = findRun(getChoice());
    summary.replaceChildren(...(run ? renderSummary(run) : renderMissingNotice()));
    detail.replaceChildren(...(run ? renderMatrix(run) : []), ...renderRanking());
    detail.querySelectorAll(".scroll").forEach(addScrollControls);
  }

  const fields = selects.map((select, axis) => html("div", {}, html("label", { for: select.id }, AXES[axis]), select));
  return { elements: [html("div", { class: "controls" }, fields), summary, detail], render };
});
