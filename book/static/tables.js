// Fits tables to narrow screens. book.css has the styles.
"use strict";

// Gives a prose table of sentences the classes of cpslib/study/tables.py: one card per row on a phone.
function markCardTable(table) {
  const MIN_COLUMN_COUNT = 3;
  const MAX_CELL_LENGTH = 45;
  const headings = [...table.tHead.rows[0].cells].map((cell) => cell.textContent);
  const cells = [...table.querySelectorAll("td")];
  if (headings.length < MIN_COLUMN_COUNT || cells.every((cell) => cell.textContent.length <= MAX_CELL_LENGTH)) return;
  table.classList.add("cards");
  for (const cell of cells) cell.dataset.column = headings[cell.cellIndex];
}

// Wraps each interval in a span, so that a line never breaks inside one.
function wrapIntervals(cell) {
  const parts = cell.textContent.split(/(\([\d.%]+–[\d.%]+\))/);
  const createSpan = (textContent) => Object.assign(document.createElement("span"), { className: "interval", textContent });
  if (parts.length > 1) cell.replaceChildren(...parts.map((part, index) => (index % 2 ? createSpan(part) : part)));
}

// Pins the first and the main column only if every other column still fits between them.
function updatePinning(container, table) {
  const headings = [...table.rows[0].cells];
  const mainWidth = table.querySelector(".main")?.offsetWidth ?? 0;
  const widths = headings.slice(1).filter((cell) => !cell.matches(".main")).map((cell) => cell.offsetWidth);
  const spareWidth = container.clientWidth - headings[0].offsetWidth - Math.max(0, ...widths);
  table.classList.toggle("unpin-name", spareWidth < 0);
  table.classList.toggle("unpin-main", spareWidth < mainWidth);
  container.style.scrollPaddingLeft = spareWidth < 0 ? "0" : `${headings[0].offsetWidth}px`;
}

// Returns the heading cells that are not fully visible, on each side. In an exhibit, such a column's
// text is hidden, because a number with some digits covered reads as another number.
function updateHiddenColumns(container, table) {
  const TOLERANCE = 4; // pixels: less than a cell's padding
  const headings = [...table.rows[0].cells].filter((cell) => cell.offsetWidth);
  const isPinned = (cell) => getComputedStyle(cell).position === "sticky";
  const viewport = container.getBoundingClientRect();
  const hidden = { left: [], right: [] };
  for (const heading of headings) {
    const pinnedBounds = (isBefore) => headings
      .filter((cell) => cell !== heading && isPinned(cell) && cell.cellIndex < heading.cellIndex === isBefore)
      .map((cell) => cell.getBoundingClientRect());
    const left = Math.max(viewport.left, ...pinnedBounds(true).map((bounds) => bounds.right));
    const right = Math.min(viewport.right, ...pinnedBounds(false).map((bounds) => bounds.left));
    const bounds = heading.getBoundingClientRect();
    const overflowSide = bounds.left < left - TOLERANCE ? "left" : bounds.right > right + TOLERANCE ? "right" : null;
    const side = heading.cellIndex === 0 && isPinned(heading) ? null : overflowSide; // it lies above the others
    if (side) hidden[side].push(heading);
    const isObscured = Boolean(side) && table.matches(".columns") && bounds.width <= viewport.width;
    for (const row of table.rows) row.cells[heading.cellIndex]?.classList.toggle("obscured", isObscured);
  }
  return hidden;
}

// Adds buttons above a table that scrolls, which say how many columns are hidden on each side.
function addScrollControls(container) {
  const table = container.querySelector("table");
  const controls = Object.assign(document.createElement("div"), { className: "scroll-controls", hidden: true });
  const buttons = {};
  let hidden = { left: [], right: [] };
  for (const side of ["left", "right"]) {
    buttons[side] = controls.appendChild(Object.assign(document.createElement("button"), { type: "button" }));
    buttons[side].addEventListener("click", () => {
      const step = side === "left" ? -hidden.left.at(-1).offsetWidth : hidden.right[0].offsetWidth;
      container.scrollBy({ left: step });
    });
  }
  const formatCount = ({ length }) => `${length} more column${length === 1 ? "" : "s"}`;
  const update = () => {
    hidden = updateHiddenColumns(container, table);
    controls.hidden = !hidden.left.length && !hidden.right.length;
    buttons.left.textContent = `← ${formatCount(hidden.left)}`;
    buttons.right.textContent = `${formatCount(hidden.right)} →`;
    for (const side of ["left", "right"]) buttons[side].disabled = !hidden[side].length;
  };
  container.before(controls);
  container.addEventListener("scroll", update, { passive: true });
  const observer = new ResizeObserver(() => {
    updatePinning(container, table);
    requestAnimationFrame(update); // showing the controls inside this callback would resize again
  });
  observer.observe(container);
  observer.observe(table);
}

document.addEventListener("DOMContentLoaded", () => {
  document.querySelectorAll("table.table:has(thead)").forEach(markCardTable);
  document.querySelectorAll("figure.exhibit td:not(:has(*))").forEach(wrapIntervals);
  document.querySelectorAll("figure.exhibit > .scroll, .pst-scrollable-table-container").forEach(addScrollControls);
});
