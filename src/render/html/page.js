"use strict";
const all = (selector) => [...document.querySelectorAll(selector)];

const filter = document.getElementById("filter");
if (filter) {
  filter.hidden = false;
  filter.addEventListener("input", () => {
    const words = filter.querySelector("[type=search]").value.toLowerCase().split(/\s+/);
    const status = filter.querySelector(":checked").value;
    for (const row of all("tr[data-status]")) {
      const text = row.textContent.toLowerCase();
      row.hidden = (status !== "" && row.dataset.status !== status) || !words.every((word) => text.includes(word));
    }
    const phases = all(".checks tbody");
    for (const phase of phases) phase.hidden = !phase.querySelector("tr[data-status]:not([hidden])");
    document.getElementById("no-match").hidden = phases.some((phase) => !phase.hidden);
  });
}

const openLinkedRequest = () => document.querySelector("details:target")?.setAttribute("open", "");
addEventListener("hashchange", openLinkedRequest);
addEventListener("load", openLinkedRequest);

// Paper cannot be unfolded.
addEventListener("beforeprint", () => all("details:not(.request)").forEach((folded) => (folded.open = true)));
