// What the explorers share. ChapterPage.show_explorer writes the element, with a picture and the data.
"use strict";

const Explorer = {
  // Elements are built from nodes and text, so no data is ever parsed as markup.
  html: (tag, attributes, ...children) =>
    Explorer.fillElement(document.createElement(tag), attributes, children),

  svg: (tag, attributes, ...children) =>
    Explorer.fillElement(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children),

  fillElement(element, attributes, children) {
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    // The URL holds the state, so the browser must not restore a control's value after Back.
    if (element.matches("select, input")) element.autocomplete = "off";
    element.append(...children.flat());
    return element;
  },

  // Replaces the picture of the exhibit `label` with controls. `create(data)` returns
  // { elements, render }: render() draws the state of the named controls among the elements.
  // That state is kept in the URL's query, so that Back, reload and links restore it.
  register(label, create) {
    document.addEventListener("DOMContentLoaded", () => {
      const container = document.querySelector(`#${label} .explorer`);
      if (!container) return;
      const { elements, render } = create(JSON.parse(container.dataset.values));
      container.replaceChildren(...elements);
      const controls = [...container.querySelectorAll("[name]")];
      const defaults = controls.map((control) => control.value);

      function restoreState() {
        const query = new URLSearchParams(location.search);
        controls.forEach((control, index) => {
          control.value = query.get(control.name) ?? defaults[index];
          if (!control.value) control.value = defaults[index]; // the URL names no option of this menu
        });
        render();
      }

      container.addEventListener("input", render);
      container.addEventListener("change", () => {
        const query = new URLSearchParams(controls.map(({ name, value }) => [name, value]));
        if (location.search !== `?${query}`) history.pushState(null, "", `?${query}#${label}`);
        render();
      });
      window.addEventListener("popstate", restoreState);
      restoreState();
    });
  },
};
