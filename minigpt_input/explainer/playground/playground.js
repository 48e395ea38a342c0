
// Sends the form to Python whenever it changes, and shows the HTML that comes back.

const form = document.querySelector("form");
const view = document.querySelector("#view");
const dialog = document.querySelector("dialog");

function formValues() {
  const values = {};
  for (const [name, value] of new FormData(form)) {
    values[name] = name !== "text" && /^-?\d+$/.test(value) ? Number(value) : value;
  }
  // Send no more than it takes for Python to see that the text is too long.
  values.text = form.text.value.slice(0, 2 * Number(form.text.dataset.limit) + 2);
  return values;
}

async function showIn(target, path, values) {
  let answer = "The playground has stopped. Run minigpt-input playground again.";
  let isHTML = false;
  try {
    const response = await fetch(path, { method: "POST", body: JSON.stringify(values) });
    answer = await response.text();
    isHTML = response.ok;
  } catch {
    // The message above stands.
  }
  if (isHTML) {
    target.innerHTML = answer;
    startSteppers();
  } else {
    const message = Object.assign(document.createElement("p"), { className: "error", role: "alert" });
    message.textContent = answer;
    target.replaceChildren(message);
  }
}

// Lines far down a column arrive as comments, and become elements as they scroll into view.
function watchLines(box, topLine) {
  const observer = new IntersectionObserver(
    (entries) => entries.filter((entry) => entry.isIntersecting).forEach(unpack),
    { root: box, rootMargin: "100px" },
  );
  function unpack({ target: line }) {
    observer.unobserve(line);
    if (line.firstChild instanceof Comment) line.innerHTML = line.firstChild.data;
  }
  box.querySelectorAll(".line:empty").forEach((line) => observer.observe(line));
  if (topLine > 0 && box.children[topLine]) box.scrollTop = box.children[topLine].offsetTop;
}

function firstLineInView(box) {
  return [...box.children].findIndex((line) => line.offsetTop + line.offsetHeight > box.scrollTop + 4);
}

// One request at a time: changes made meanwhile are sent together, and answers keep their order.
let isStale = false;
let shownView = null;

async function refresh() {
  for (const setting of form.querySelectorAll("[data-views]")) {
    setting.hidden = !setting.dataset.views.includes(form.view.value);
  }
  view.classList.toggle("with-ids", form.ids.checked);
  isStale = true;
  if (view.ariaBusy === "true") return;
  view.ariaBusy = "true";
  while (isStale) {
    isStale = false;
    const wanted = form.view.value;
    // Stay on the same step, to show what a changed setting does to it.
    const step = wanted === shownView && view.querySelector(".controls input")?.value;
    const scrolled = Array.from(view.querySelectorAll(".lines"), firstLineInView);
    await showIn(view, wanted, formValues());
    view.querySelectorAll(".lines").forEach((box, number) => watchLines(box, scrolled[number]));
    shownView = wanted;
    const slider = view.querySelector(".controls input");
    if (step && slider) {
      slider.value = step;
      slider.dispatchEvent(new Event("input"));
    }
  }
  view.ariaBusy = "false";
}

async function openTree({ target }) {
  const token = target.closest("[data-id]");
  if (!token) return;
  const tokenizer = Number(token.closest(".column").dataset.number);
  await showIn(document.querySelector("#tree"), "tree", { tokenizer, id: Number(token.dataset.id) });
  dialog.showModal();
}

form.addEventListener("input", refresh);
form.addEventListener("submit", (event) => event.preventDefault());
view.addEventListener("click", openTree);
view.addEventListener("keydown", (event) => event.key === "Enter" && openTree(event));
dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
refresh();
