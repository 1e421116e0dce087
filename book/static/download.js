// From file://, a browser shows a linked file in place of saving it. A data address is saved.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-copy]");
  if (link && location.protocol === "file:") link.href = link.dataset.copy;
});
