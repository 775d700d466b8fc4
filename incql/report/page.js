
"use strict";
const controls = document.getElementById("controls");
const search = document.getElementById("search");
const checks = [...document.querySelectorAll(".check")].map((element) => ({
  element,
  text: element.textContent.toLowerCase(),
}));

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  const status = controls.querySelector(":checked").value;
  let shown = 0;
  for (const { element, text } of checks) {
    const hasStatus = status === "all" || element.dataset.status === status;
    element.hidden = !(hasStatus && words.every((word) => text.includes(word)));
    if (!element.hidden) shown += 1;
  }
  document.getElementById("shown").textContent =
    `${shown.toLocaleString("en")} of ${checks.length.toLocaleString("en")} shown`;
}

function showQueries({ target }) {
  if (!target.matches(".sql[open]")) return;
  for (const link of target.querySelectorAll("a")) {
    link.replaceWith(document.querySelector(`${link.hash} pre`).cloneNode(true));
  }
}

if (controls) {
  controls.hidden = false;
  controls.addEventListener("input", filter);
  document.addEventListener("toggle", showQueries, true);
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== search) {
      event.preventDefault();
      search.focus();
    }
  });
  filter();
}
