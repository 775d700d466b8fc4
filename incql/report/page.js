
"use strict";
const controls = document.getElementById("controls");
const search = document.getElementById("search");
const checks = [...document.querySelectorAll(".check")].map((element) => ({
  element,
  text: `${element.parentNode.firstChild.firstChild.textContent} ${element.textContent}`.toLowerCase(),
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
  for (const relation of document.querySelectorAll(".relation")) {
    relation.hidden = !relation.querySelector(".check:not([hidden])");
  }
  document.getElementById("shown").textContent =
    `${shown.toLocaleString("en")} of ${checks.length.toLocaleString("en")} shown`;
}

// Failures, unless only passes are shown.
function unfold({ target }) {
  const opens = target.textContent === "Unfold";
  const shown = checks.map(({ element }) => element).filter((element) => !element.hidden);
  const failed = shown.filter((element) => element.dataset.status !== "passed");
  for (const element of opens && failed.length ? failed : shown) element.open = opens;
  target.textContent = opens ? "Fold" : "Unfold";
}

// In a wide row, the cell at fault may lie off the side.
function showBadCell({ target }) {
  const cell = target.matches(".check[open]") && target.querySelector(".bad");
  if (!cell) return;
  const rows = cell.closest(".rows");
  const beyond = cell.getBoundingClientRect().right - rows.getBoundingClientRect().right;
  if (beyond > 0) rows.scrollLeft += beyond + 80;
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
  document.addEventListener("toggle", showBadCell, true);
  document.getElementById("unfold").addEventListener("click", unfold);
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== search) {
      event.preventDefault();
      search.focus();
    }
  });
  filter();
}
