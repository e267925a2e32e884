"use strict";

/** A part that the page is always written with. @type {(within: ParentNode, selector: string) => HTMLElement} */
const part = (within, selector) => /** @type {HTMLElement} */ (within.querySelector(selector));
/** @type {(within: ParentNode, selector: string) => HTMLElement[]} */
const parts = (within, selector) => /** @type {HTMLElement[]} */ ([...within.querySelectorAll(selector)]);
/** @type {(element: Element | null) => HTMLElement | null} */
const itemAround = (element) => element?.closest("[role=treeitem]") ?? null;
/** @type {(number: string | undefined) => HTMLElement} */
const itemNumbered = (number) => part(document, `#item-${number}`);
/** @type {(item: HTMLElement) => HTMLElement} */
const panelOf = (item) => part(document, `#${item.id.replace("item", "details")}`);
/** @type {(item: HTMLElement) => HTMLElement | null} */
const parentOf = (item) => itemAround(item.parentElement);

const tree = part(document, "[role=tree]");
const items = parts(tree, "[role=treeitem]");
let selected = items[0];

/** @type {(item: HTMLElement) => void} */
function reveal(item) {
  for (let above = parentOf(item); above; above = parentOf(above)) above.ariaExpanded = "true";
}

/** @type {(item: HTMLElement, isSelected: boolean) => void} */
function mark(item, isSelected) {
  item.ariaSelected = String(isSelected);
  item.tabIndex = isSelected ? 0 : -1;
  panelOf(item).hidden = !isSelected;
}

/** @type {(item: HTMLElement | null | undefined) => void} */
function select(item) {
  if (!item) return;
  mark(selected, false);
  mark((selected = item), true);
  reveal(item);
}

/** As much of it as fits, and its beginning in any case. @type {(element: Element) => void} */
function bringIntoView(element) {
  for (const each of [element, element.firstElementChild]) each?.scrollIntoView({ block: "nearest" });
}

/** @type {(item: HTMLElement) => void} */
function showRow(item) {
  part(item, ".row").scrollIntoView({ block: "nearest" });
}

/** @type {(item: HTMLElement) => string} */
const addressOf = (item) => `#${encodeURIComponent(part(panelOf(item), "h2").id || panelOf(item).id)}`;

/** @type {(address: string) => void} */
function remember(address) {
  if (location.hash !== address) history.pushState(null, "", address);
}

/** @type {(item: HTMLElement, detail?: Element) => void} */
function present(item, detail) {
  select(item);
  item.focus({ preventScroll: true });
  bringIntoView(panelOf(item));
  if (detail) bringIntoView(detail);
  showRow(item);
}

/** A move by key takes the place of the last in the history. @type {(item: HTMLElement | null | undefined) => void} */
function goTo(item) {
  if (!item) return;
  present(item);
  history.replaceState(null, "", addressOf(item));
}

/** The item that an element is in, or is in the details of. @type {(element: Element | null) => HTMLElement | null} */
function itemFor(element) {
  const panel = element?.closest("article");
  return panel ? itemNumbered(panel.id.split("-")[1]) : itemAround(element);
}

function followAddress() {
  const ids = parts(document, "main [id]");
  const target = ids.find(({ id }) => [id, encodeURIComponent(id)].includes(location.hash.slice(1))) ?? null;
  const item = itemFor(target);
  if (item) {
    present(item, target?.matches(".obligations > *") ? target : undefined);
  } else if (target instanceof HTMLDetailsElement) {
    target.open = true;
    bringIntoView(target);
    part(target, "summary").focus({ preventScroll: true });
  }
}

/** @type {(item: HTMLElement, isOpen: boolean) => void} */
function fold(item, isOpen) {
  if (item.ariaExpanded) item.ariaExpanded = String(isOpen);
}

tree.addEventListener("click", (event) => {
  const target = /** @type {Element} */ (event.target);
  const item = target.closest(".row")?.parentElement;
  if (!item) return;
  remember(addressOf(item));
  if (target.matches(".fold") && item.ariaExpanded) {
    fold(item, item.ariaExpanded === "false");
    select(item);
    item.focus({ preventScroll: true });
  } else {
    present(item);
  }
});

tree.addEventListener("keydown", (event) => {
  const shown = items.filter((item) => !item.parentElement?.closest("[aria-expanded=false]"));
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
    Enter: () => part(document, "#details").focus(),
  }[event.key];
  if (!act || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  act();
});

for (const link of document.querySelectorAll("a[href^='#']")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    remember(link.getAttribute("href") ?? "");
    followAddress();
  });
}

/** @type {(step: HTMLElement | null) => void} */
function light(step) {
  for (const kind of ["lit", "active"]) {
    items.forEach((item) => item.classList.remove(kind));
    for (const number of step?.dataset[kind]?.split(" ").filter(Boolean) ?? []) {
      itemNumbered(number).classList.add(kind);
      if (kind === "lit") reveal(itemNumbered(number));
    }
  }
}

/**
 * Every value after the step at `position`, with those that it changed marked.
 * @type {(table: HTMLTableElement, steps: HTMLElement[], position: number) => void}
 */
function showValues(table, steps, position) {
  const changes = steps.slice(0, position + 1).map((step) => Object.entries(JSON.parse(step.dataset.changes ?? "{}")));
  const before = new Map(changes.slice(0, -1).flat());
  table.replaceChildren();
  table.createCaption().textContent = `Values after step ${position}`;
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

/** @type {(run: HTMLDetailsElement) => void} */
function setUpRun(run) {
  const list = part(run, ".steps");
  const slider = /** @type {HTMLInputElement} */ (part(run, "input"));
  const values = /** @type {HTMLTableElement} */ (part(run, ".present"));
  const steps = parts(list, ":scope > *");
  const show = (/** @type {number} */ wanted) => {
    const position = Math.max(0, Math.min(steps.length - 1, wanted));
    slider.value = String(position);
    steps.forEach((step, at) => (step.ariaCurrent = at === position ? "step" : null));
    list.scrollTop = steps[position].offsetTop - list.clientHeight / 2;
    part(run, "output").textContent = `step ${position} of ${steps.length - 1}`;
    part(run, ".ending").hidden = position < steps.length - 1;
    showValues(values, steps, position);
    if (run.open) light(steps[position]);
  };
  const stepTo = (/** @type {number} */ wanted) => {
    show(wanted);
    const last = steps[slider.valueAsNumber].dataset.lit?.split(" ").at(-1);
    list.scrollIntoView({ block: "nearest" });
    if (last) showRow(itemNumbered(last));
  };
  if (steps.length === 0) return;
  part(run, ".controls").hidden = false;
  slider.addEventListener("input", () => stepTo(slider.valueAsNumber));
  for (const button of run.querySelectorAll("button")) {
    button.addEventListener("click", () => stepTo(slider.valueAsNumber + Number(button.dataset.by)));
  }
  steps.forEach((step, at) => step.addEventListener("click", () => stepTo(at)));
  // A run that is written open reports that too, and must not undo what the address chose.
  let wasOpen = run.open;
  run.addEventListener("toggle", () => {
    if (run.open === wasOpen) return;
    wasOpen = run.open;
    if (run.open) {
      show(slider.valueAsNumber);
      select(itemFor(document.getElementById(run.dataset.atFault ?? "")));
    } else if (!document.querySelector(".run[open]")) {
      light(null);
    }
  });
  show(0);
}

document.body.classList.add("scripted");
items.forEach((item) => mark(item, false));
for (const run of parts(document, ".run")) setUpRun(/** @type {HTMLDetailsElement} */ (run));
select(itemFor(document.querySelector(".obligations > [id]") ?? tree.querySelector("b")) ?? items[0]);
followAddress();
// The browser goes to the address by itself once the page has loaded, and leaves the tree behind.
for (const event of ["load", "hashchange"]) window.addEventListener(event, followAddress);
