"use strict";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
// So few matches are worth opening.
const FEW = 5;

const texts = new WeakMap();
const textOf = (row) => texts.get(row) ?? texts.set(row, row.textContent.toLowerCase()).get(row);

function narrow(filter) {
  const section = filter.closest("section");
  const query = filter.querySelector("[type=search]").value.trim();
  const choice = filter.querySelector(":checked");
  const [words, tag] = [query.toLowerCase().split(/\s+/).filter(Boolean), choice?.value];
  const rows = all("[data-row]", section);
  for (const row of rows) {
    const hidden = (!!tag && !row.dataset.row.split(" ").includes(tag)) || !words.every((word) => textOf(row).includes(word));
    if (row.hidden !== hidden) row.hidden = hidden;
  }
  for (const group of all("[data-group]", section)) group.hidden = !group.querySelector("[data-row]:not([hidden])");
  const shown = rows.filter((row) => !row.hidden);
  if (query && shown.length <= FEW) shown.filter((row) => row.matches("details")).forEach((row) => (row.open = true));
  const asked = [tag && choice.nextElementSibling.textContent, query && `“${query}”`].filter(Boolean).join(", ");
  section.querySelector(".filtered").textContent = asked && `Filtered by ${asked}: ${shown.length} of ${rows.length} shown.`;
  section.querySelector(".no-match").hidden = shown.length > 0 || !asked;
}

for (const filter of all(".filter")) {
  filter.hidden = false;
  filter.addEventListener("input", () => narrow(filter));
  filter.querySelector("button")?.addEventListener("click", ({ target: button }) => {
    const open = button.textContent === "Unfold all";
    all("details[data-row]:not([hidden])", filter.closest("section")).forEach((row) => (row.open = open));
    button.textContent = open ? "Fold all" : "Unfold all";
  });
}

// Opens what a link points at, even if it was folded again or a filter hides it.
function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  if (!target?.matches("details")) return;
  target.open = true;
  if (target.hidden) {
    const filter = target.closest("section").querySelector(".filter");
    filter.querySelector("[type=search]").value = "";
    all("[type=radio]", filter).forEach((choice) => (choice.checked = !choice.value));
    narrow(filter);
    target.scrollIntoView();
  }
}
addEventListener("click", ({ target }) => reveal(target.closest("a[href^='#']")?.hash ?? ""));
addEventListener("hashchange", () => reveal(location.hash));
reveal(location.hash);

// After Back, a browser fills in the controls again, late and with no event.
addEventListener("pageshow", () => setTimeout(() => all(".filter").forEach(narrow)));

// Paper cannot be unfolded. Of the requests, only those that a problem rests on are printed whole.
let openedForPaper = [];
addEventListener("beforeprint", () => {
  const cited = all("#fix a.req").map((link) => document.getElementById(link.hash.slice(1)));
  const folded = [...all("details:not(.request, .raw)"), ...cited].filter((details) => !details.open);
  folded.forEach((details) => (details.open = true));
  openedForPaper.push(...folded);
});
addEventListener("afterprint", () => openedForPaper.splice(0).forEach((details) => (details.open = false)));
