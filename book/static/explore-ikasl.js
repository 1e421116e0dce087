// One stream, with a slider that steps through IKASL's windows.
"use strict";

Explorer.register("explore-ikasl", ({ iterations, first: defaultIndex }) => {
  const { html, svg } = Explorer;
  const NO_PARENT = -1;
  const createScale = (values, from, to) => {
    const min = Math.min(...values);
    const max = Math.max(...values);
    return (value) => from + ((to - from) * (value - min)) / (max - min || 1);
  };
  const points = iterations.flatMap((iteration) => [...iteration.rows, ...iteration.nodes]);
  const scaleX = createScale(points.map((point) => point[0]), 36, 320);
  const scaleY = createScale(points.map((point) => point[1]), 226, 22);
  const scaleRow = createScale([0, iterations.at(-1).stop], 24, 332);
  const scaleSignal = createScale(points.map((point) => point[1]), 118, 22);
  const scaleDistance = createScale([0, ...iterations.map((iteration) => iteration.distance ?? 0)], 240, 152);

  const createText = (x, y, text, anchor = "start") => svg("text", { x, y, "text-anchor": anchor }, text);
  const createCircle = (cx, cy, r, className) => svg("circle", { cx, cy, r, class: className });
  const createPath = (d, className) => svg("path", { d, class: className });
  const createMarker = (iteration, className) => createPath(`M${scaleRow(iteration.stop)} 162l-5-10h10z`, className);
  const formatPoint = ([x, y]) => `${scaleX(x)} ${scaleY(y)}`;
  const formatSeries = (key) => iterations.map((iteration, index) => iteration[key] === null ? "" :
    `${iterations[index - 1]?.[key] == null ? "M" : "L"}${scaleRow(iteration.stop)} ${Math.max(scaleDistance(iteration[key]), 148)}`).join("");
  const formatCount = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
  const isDismissed = (current, previous) => previous?.rising && !current.rising && !current.alarm;

  const nodeLayer = svg("g", {});
  const nodePlot = svg("svg", { viewBox: "0 0 340 262", role: "img", "aria-label": "The window's rows and nodes" },
    createPath("M20 4V242H338", "axis"), createText(338, 258, "Column 0", "end"), createText(26, 14, "Column 1"), nodeLayer);

  const cursor = svg("rect", { y: 18, height: 224, class: "cursor" });
  const streamPlot = svg("svg", { viewBox: "0 0 340 262", role: "img", "aria-label": "The stream and its distances" },
    cursor, createPath("M20 18V124H338M20 148V242H338", "axis"),
    createText(20, 13, "The stream: column 1"), createText(20, 143, "Distance, and threshold (dashed)"),
    createText(20, 258, "Row 0"), createText(338, 258, String(iterations.at(-1).stop), "end"),
    createPath(iterations.flatMap(({ start, stop, rows }) => rows.map((row, index) =>
      `M${scaleRow(start + ((stop - start) * index) / rows.length).toFixed(1)} ${scaleSignal(row[1]).toFixed(1)}h0`)).join(""), "rows"),
    createPath(formatSeries("threshold"), "threshold"), createPath(formatSeries("distance"), "distance"),
    iterations.filter((iteration) => iteration.alarm).map((iteration) => createMarker(iteration, "alarm")),
    iterations.filter((iteration, index) => isDismissed(iteration, iterations[index - 1]))
      .map((iteration) => createMarker(iteration, "axis dismissed")));

  const slider = html("input", { type: "range", id: "explore-iteration", name: "window", min: 1, max: iterations.length, value: defaultIndex + 1 });
  const status = html("p", { class: "story", role: "status" });

  // New nodes = old nodes - forgotten + added by splitting + born.
  function describeNodes(current, previous) {
    const total = `Rows ${current.start} to ${current.stop - 1} give ${formatCount(current.nodes.length, "node")}.`;
    if (!previous) return total;
    const inherited = current.parents.filter((parent) => parent !== NO_PARENT);
    const survivorCount = new Set(inherited).size;
    return `${total} The last layer had ${previous.nodes.length}: ${previous.nodes.length - survivorCount} forgotten, ` +
      `${inherited.length - survivorCount} added by splitting, ${current.nodes.length - inherited.length} born.`;
  }

  function describeDistance({ distance, threshold }) {
    if (distance === null) return "There is no earlier layer to compare with.";
    const start = `The distance is ${distance.toPrecision(3)}`;
    if (threshold === null) return `${start}. The detector is still learning what is usual.`;
    return `${start}, ${distance > threshold ? "above" : "within"} the threshold of ${threshold.toPrecision(3)}.`;
  }

  function describeDecision(current, previous) {
    if (current.alarm) return `The rise is over and the stream has moved, so here is the alarm: ${current.alarm}.`;
    if (current.rising) return "No alarm yet: the detector waits for the distance to fall.";
    return isDismissed(current, previous) ? "No alarm: the rise is over, but the nodes are still close to where they were before it." : "";
  }

  function render() {
    const windowNumber = slider.valueAsNumber;
    const current = iterations[windowNumber - 1];
    const previous = iterations[windowNumber - 2];
    const previousNodes = previous?.nodes ?? [];
    const forgottenNodes = previousNodes.filter((_, index) => !current.parents.includes(index));
    const isBorn = (index) => current.parents[index] === NO_PARENT;
    nodeLayer.replaceChildren(
      createPath(current.rows.map((row) => `M${formatPoint(row)}h0`).join(""), "rows large"),
      ...current.nodes.flatMap((node, index) => isBorn(index) ? [] :
        createPath(`M${formatPoint(previousNodes[current.parents[index]])}L${formatPoint(node)}`, "axis")),
      ...current.nodes.map((node, index) =>
        createCircle(scaleX(node[0]), scaleY(node[1]), 20 * Math.sqrt(current.hits[index]), isBorn(index) ? "node born" : "node")),
      ...forgottenNodes.map((node) => createPath(`M${formatPoint(node)}m-5-5l10 10m0-10l-10 10`, "forgotten")));
    cursor.setAttribute("x", scaleRow(current.start));
    cursor.setAttribute("width", scaleRow(current.stop) - scaleRow(current.start));
    const sentences = [describeNodes(current, previous), describeDistance(current), describeDecision(current, previous)];
    status.replaceChildren(html("strong", {}, `Window ${windowNumber} of ${iterations.length}. `), sentences.join(" "));
  }

  function createStepButton(text, step) {
    const button = html("button", { type: "button" }, text);
    button.addEventListener("click", () => {
      slider.stepUp(step);
      slider.dispatchEvent(new Event("change", { bubbles: true }));
    });
    return button;
  }

  const createLegendItem = (className, symbol, text) => html("span", {}, html("b", { class: className, "aria-hidden": true }, symbol), ` ${text}`);
  const elements = [
    html("div", { class: "stepper" }, html("label", { for: slider.id }, "Window"), slider, createStepButton("Back", -1), createStepButton("Next", 1)),
    html("div", { class: "pair" }, nodePlot, streamPlot),
    html("p", { class: "key" },
      createLegendItem("node", "●", "inherited"), createLegendItem("born", "●", "born"), createLegendItem("forgotten", "×", "forgotten"),
      createLegendItem("forgotten", "▼", "alarm"), createLegendItem("axis", "▽", "a rise, but no drift")),
    status,
  ];
  return { elements, render };
});
