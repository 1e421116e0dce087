// Prints a page in the light theme with every dropdown open, and restores both afterwards.
"use strict";

window.addEventListener("beforeprint", () => {
  const { dataset } = document.documentElement;
  const theme = dataset.theme;
  const closedDropdowns = document.querySelectorAll("article details:not([open])");
  dataset.theme = "light";
  for (const dropdown of closedDropdowns) dropdown.open = true;
  window.addEventListener("afterprint", () => {
    dataset.theme = theme;
    for (const dropdown of closedDropdowns) dropdown.open = false;
  }, { once: true });
});
