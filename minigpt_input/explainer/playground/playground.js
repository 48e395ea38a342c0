// Sends the form to Python whenever it changes, and shows the HTML that comes back.
// The tab is in the address, an open tree in the history, and the rest in the session's storage.

const form = document.querySelector("form");
const fields = form.elements;
const view = document.querySelector("#view");
const dialog = document.querySelector("dialog");
const treeBox = document.querySelector("#tree");
const tabs = Array.from(fields.view, (radio) => radio.value);
const settings = [...form.querySelectorAll("textarea, select, input:not([type=radio])")];
const trainedOption = fields.tokenizer.lastElementChild;
const CHARACTER_WIDTH = 0.6; // in em, of a monospaced font
const ROW_NAME_WIDTH = 10; // characters that the Windows tab needs for "x[123]" and its margins

// Remembering

let steps = {}; // for each tab, the step that its figure is on

function save() {
  const values = settings.map((field) => [
    field.name,
    field.type === "checkbox" ? field.checked : field.value,
  ]);
  try {
    sessionStorage.playground = JSON.stringify({ values: Object.fromEntries(values), steps });
  } catch {
    // Storage is full or forbidden. The page works without it.
  }
}

function restore() {
  let saved;
  try {
    saved = JSON.parse(sessionStorage.playground);
  } catch {
    return; // nothing was saved
  }
  steps = saved.steps;
  for (const field of settings.filter(({ name }) => name in saved.values)) {
    field[field.type === "checkbox" ? "checked" : "value"] = saved.values[field.name];
    if (field.selectedIndex === -1) field.selectedIndex = 0; // the server has other tokenizers now
  }
}

// Asking Python

function formValues() {
  const values = {};
  for (const [name, value] of new FormData(form)) {
    values[name] = /^-?\d+$/.test(value) ? Number(value) : value;
  }
  // Send no more than it takes for Python to see that the text is too long.
  values.text = fields.text.value.slice(0, 2 * Number(fields.text.dataset.limit) + 2);
  const character = CHARACTER_WIDTH * parseFloat(getComputedStyle(view).fontSize);
  values.line_width = Math.max(1, Math.floor(view.clientWidth / character) - ROW_NAME_WIDTH);
  return values;
}

const requests = new Map(); // for each element, the means to abandon what it is waiting for

// Shows the answer in `target` and calls `finish`, unless a newer request has come by then.
async function showIn(target, path, values, finish) {
  requests.get(target)?.abort();
  const { signal } = requests.set(target, new AbortController()).get(target);
  target.ariaBusy = "true";
  let answer = "The playground has stopped. Run minigpt-input playground again.";
  let isHTML = false;
  try {
    const response = await fetch(path, { method: "POST", body: JSON.stringify(values), signal });
    answer = await response.text();
    isHTML = response.ok;
  } catch {
    // The message above stands.
  }
  if (signal.aborted) return;
  if (isHTML) {
    target.innerHTML = answer;
  } else {
    target.innerHTML = tag("p", "error", "", 'role="alert"');
    target.firstChild.textContent = answer;
  }
  target.ariaBusy = "false";
  finish();
}

// The tabs

let shownTab = null;

function refresh() {
  const tab = fields.view.value;
  if (tab !== shownTab) view.replaceChildren();
  shownTab = tab;
  const scrolled = Array.from(view.querySelectorAll(".lines"), firstLineInView);
  updateSettings();
  showIn(view, tab, formValues(), () => {
    startFigures(steps[tab]); // the same step shows what a changed setting does to it
    view.querySelectorAll(".lines").forEach((box, number) => startColumn(box, scrolled[number]));
    updateSettings();
  });
}

function updateSettings() {
  for (const element of form.querySelectorAll("[data-views]")) {
    element.hidden = !element.dataset.views.includes(fields.view.value);
  }
  view.classList.toggle("with-ids", fields.ids.checked);
  const isTrained = fields.trained.value !== "";
  trainedOption.hidden = trainedOption.disabled = fields.forget.hidden = !isTrained;
  if (!isTrained && trainedOption.selected) fields.tokenizer.selectedIndex = 0;
  const isInUse = isTrained && justTrained() === fields.trained.value;
  fields.use.textContent = isInUse ? "In use as “trained”" : "Use in the other tabs";
  fields.use.ariaDisabled = String(!justTrained() || isInUse);
  save();
}

function justTrained() {
  return view.querySelector("[data-trained]")?.dataset.trained;
}

form.addEventListener("input", ({ target }) => {
  if (target.name === "view") history.pushState(null, "", `#${target.value}`);
  refresh();
});
form.addEventListener("submit", (event) => event.preventDefault());
view.addEventListener("step", ({ detail }) => {
  steps[shownTab] = detail;
  save();
});
fields.use.addEventListener("click", () => {
  if (!justTrained()) return;
  fields.trained.value = justTrained();
  trainedOption.selected = true;
  updateSettings();
});
fields.forget.addEventListener("click", () => {
  fields.trained.value = "";
  refresh();
});
for (const button of [fields.earlier, fields.later]) {
  button.addEventListener("click", () => {
    fields.first_window.value = view.querySelector("[data-later]")?.dataset[button.name] ?? 0;
    refresh();
  });
}

// A token's merge tree

let isOpeningClick = false; // the second click of a double click lands on the dialog

function openTree(event) {
  const token = event.target.closest(".line .token");
  if (!token || dialog.open) return;
  event.preventDefault();
  makeTabStop(token);
  token.focus();
  const tree = {
    tokenizer: Number(token.closest(".column").dataset.number),
    id: Number(token.dataset.id),
    character: token.closest(".bracket")?.firstChild.textContent,
  };
  isOpeningClick = true;
  history.pushState({ tree }, "");
  showTree(tree);
}

function showTree({ tokenizer, id, character }) {
  treeBox.replaceChildren();
  dialog.showModal();
  showIn(treeBox, "tree", { tokenizer, id, trained: fields.trained.value }, () => {
    startFigures();
    if (character)
      treeBox.querySelector(".subtitle")?.append(` In your text it is a fragment of ${character}`);
    treeBox.querySelector(".stepper")?.focus();
  });
}

view.addEventListener("click", (event) => {
  openTree(event);
  if (event.target.closest(".column")) copyIfAsked(event.target);
});
view.addEventListener("keydown", (event) => ["Enter", " "].includes(event.key) && openTree(event));
for (const type of ["mousedown", "click"]) {
  dialog.addEventListener(
    type,
    (event) => {
      isOpeningClick &&= event.detail > 1;
      if (!isOpeningClick) return;
      event.preventDefault();
      event.stopPropagation();
    },
    { capture: true },
  );
}
dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
dialog.addEventListener("close", () => !dialog.open && history.state?.tree && history.back());

// Reload, Back and Forward

function followHistory() {
  const tab = location.hash.slice(1);
  fields.view.value = tabs.includes(tab) ? tab : tabs[0];
  if (fields.view.value !== shownTab) refresh();
  if (history.state?.tree) showTree(history.state.tree);
  else dialog.close();
}

addEventListener("popstate", followHistory);
restore();
fields.text.focus();
if (fields.text.value === fields.text.defaultValue)
  fields.text.select(); // typing replaces it
else fields.text.selectionStart = fields.text.value.length;
followHistory();
