"use strict";
const tree = document.querySelector("[role=tree]");
const items = [...tree.querySelectorAll("[role=treeitem]")];
const itemNumbered = (number) => document.getElementById(`item-${number}`);
const panelOf = (item) => document.getElementById(item.id.replace("item", "details"));
const parentOf = (item) => item.parentElement.closest("[role=treeitem]");
let selected = null;

function reveal(item) {
  for (let above = parentOf(item); above; above = parentOf(above)) above.ariaExpanded = "true";
}

function mark(item, isSelected) {
  item.ariaSelected = String(isSelected);
  item.tabIndex = isSelected ? 0 : -1;
  panelOf(item).hidden = !isSelected;
}

function select(item) {
  if (!item) return;
  if (selected) mark(selected, false);
  mark((selected = item), true);
  reveal(item);
}

function goTo(item) {
  if (!item) return;
  select(item);
  item.focus({ preventScroll: true });
  item.firstElementChild.scrollIntoView({ block: "nearest" });
}

function fold(item, isOpen) {
  if (item.ariaExpanded) item.ariaExpanded = String(isOpen);
}

tree.addEventListener("click", (event) => {
  const item = event.target.closest(".row")?.parentElement;
  goTo(item);
  if (item && event.target.matches(".fold")) fold(item, item.ariaExpanded === "false");
});

tree.addEventListener("keydown", (event) => {
  const shown = items.filter((item) => !item.parentElement.closest("[aria-expanded=false]"));
  const at = shown.indexOf(selected);
  const state = selected.ariaExpanded;
  const act = {
    ArrowDown: () => goTo(shown[at + 1]),
    ArrowUp: () => goTo(shown[at - 1]),
    ArrowRight: () => (state === "true" ? goTo(shown[at + 1]) : fold(selected, true)),
    ArrowLeft: () => (state === "true" ? fold(selected, false) : goTo(parentOf(selected))),
    Home: () => goTo(shown[0]),
    End: () => goTo(shown.at(-1)),
    " ": () => fold(selected, state === "false"),
    Enter: () => document.getElementById("details").focus(),
  }[event.key];
  if (!act || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  act();
});

for (const link of document.querySelectorAll("a[href^='#details-']")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    goTo(itemNumbered(link.hash.split("-")[1]));
  });
}

function light(step) {
  for (const kind of ["lit", "active"]) {
    items.forEach((item) => item.classList.remove(kind));
    for (const number of step?.dataset[kind].split(" ").filter(Boolean) ?? []) {
      itemNumbered(number).classList.add(kind);
      if (kind === "lit") reveal(itemNumbered(number));
    }
  }
}

// Every value after the step at `position`, with those that it changed marked.
function showValues(table, steps, position) {
  const changes = steps.slice(0, position + 1).map((step) => Object.entries(JSON.parse(step.dataset.changes)));
  const before = new Map(changes.slice(0, -1).flat());
  table.replaceChildren();
  for (const [name, value] of new Map(changes.flat())) {
    const row = table.insertRow();
    row.appendChild(document.createElement("th")).textContent = name;
    const cell = row.insertCell();
    if (position > 0 && before.get(name) !== value) {
      row.className = "changed";
      if (before.has(name)) cell.appendChild(document.createElement("del")).textContent = before.get(name);
      cell.append(" → ");
    }
    cell.append(value);
  }
}

function setUpRun(run) {
  const [list, slider] = [run.querySelector(".steps"), run.querySelector("input")];
  const steps = [...list.children];
  const show = (wanted) => {
    const position = Math.max(0, Math.min(steps.length - 1, wanted));
    slider.value = position;
    steps.forEach((step, at) => (step.ariaCurrent = at === position ? "step" : null));
    list.scrollTop = steps[position].offsetTop - list.clientHeight / 2;
    run.querySelector("output").textContent = `step ${position} of ${steps.length - 1}`;
    run.querySelector(".ending").hidden = position < steps.length - 1;
    showValues(run.querySelector(".values"), steps, position);
    light(steps[position]);
  };
  if (steps.length === 0) return;
  run.querySelector(".controls").hidden = false;
  slider.addEventListener("input", () => show(slider.valueAsNumber));
  for (const button of run.querySelectorAll("button")) {
    button.addEventListener("click", () => show(slider.valueAsNumber + Number(button.dataset.by)));
  }
  steps.forEach((step, at) => step.addEventListener("click", () => show(at)));
  run.addEventListener("toggle", () => {
    if (run.open) {
      show(slider.valueAsNumber);
      select(itemNumbered(run.dataset.atFault));
    } else if (!document.querySelector(".run[open]")) {
      light(null);
    }
  });
  show(0);
}

document.body.classList.add("scripted");
items.forEach((item) => mark(item, false));
document.querySelectorAll(".run").forEach(setUpRun);
const firstOpen = tree.querySelector(".status:not(.proved)") ?? tree.querySelector("b");
select(firstOpen?.closest("[role=treeitem]") ?? items[0]);
