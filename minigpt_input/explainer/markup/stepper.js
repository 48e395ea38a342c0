// Gives each figure its heading and its slider, and has its script draw the step that is chosen.

// For each kind of figure, a function (data, body element) that returns { draw(step) }. It may
// add `stops`, the steps that Shift and an arrow go between, and `reveal()`, which scrolls boxes.
const figureKinds = {};
const MARGIN_BELOW = 56; // pixels under a fitted box, for a line of notes and the figure's border

function startFigures(step) {
  for (const figure of document.querySelectorAll(".bpe.stepper[data-figure]")) {
    const description = JSON.parse(figure.dataset.figure);
    delete figure.dataset.figure;
    startFigure(figure, description, step ?? description.first_shown);
  }
}

function frameOf({ title, subtitle, legend, last_step: last }) {
  const controls = `
    <button type="button" data-move="-1" aria-label="Previous step" title="Left arrow">‹</button>
    <input type="range" min="0" max="${last}" aria-label="Step" autocomplete="off">
    <button type="button" data-move="1" aria-label="Next step" title="Right arrow">›</button>
    <output style="width:${2 * String(last).length + 3}ch"></output>`;
  const heading = [
    tag("div", "title", title, 'role="heading" aria-level="2"'),
    tag("div", "controls", controls, last ? "" : "hidden"),
  ];
  return (
    tag("div", "heading", heading) + tag("div", "subtitle", subtitle) + legend + tag("div", "body")
  );
}

function startFigure(figure, description, firstStep) {
  figure.innerHTML = frameOf(description);
  Object.assign(figure, { tabIndex: 0, role: "group", ariaLabel: "Step by step" });
  figure.dataset.lmSuppressShortcuts = "true"; // JupyterLab has its own uses for the arrows
  const slider = figure.querySelector(".controls input");
  const [back, forward] = figure.querySelectorAll(".controls button");
  const last = description.last_step;
  const drawing = figureKinds[description.kind](description.data, figure.querySelector(".body"));

  function show(wanted) {
    const step = Math.max(0, Math.min(last, wanted));
    slider.value = step;
    figure.querySelector(".controls output").textContent = `${step} / ${last}`;
    back.ariaDisabled = String(step === 0);
    forward.ariaDisabled = String(step === last);
    // If the figure shrank, a page that is scrolled down would slide under the pointer.
    const { top, height } = figure.getBoundingClientRect();
    figure.style.minHeight = `${Math.max(0, Math.min(height, innerHeight - top))}px`;
    drawing.draw(step);
    figure.querySelectorAll(".fitted").forEach((box) => fitToWindow(box, figure));
    drawing.reveal?.();
    figure.dispatchEvent(new CustomEvent("step", { bubbles: true, detail: step }));
  }

  function stepFor({ key, shiftKey }) {
    const step = slider.valueAsNumber;
    const stops = shiftKey ? drawing.stops : undefined;
    const before = stops ? (stops.findLast((stop) => stop < step) ?? step) : step - 1;
    const after = stops ? (stops.find((stop) => stop > step) ?? step) : step + 1;
    const steps = { ArrowLeft: before, PageUp: before, ArrowRight: after, PageDown: after };
    return { ...steps, Home: 0, End: last }[key];
  }

  slider.addEventListener("input", () => show(slider.valueAsNumber));
  figure.addEventListener("click", ({ target }) => {
    const { move, go } = target.closest("[data-move], [data-go]")?.dataset ?? {};
    if (move) show(slider.valueAsNumber + Number(move));
    if (go) show(Number(go));
    copyIfAsked(target);
  });

  // A figure that is alone on its page needs no focus to hear the keys.
  const alone = figure.matches("body > main > *");
  (alone ? document : figure).addEventListener("keydown", (event) => {
    const step = stepFor(event);
    if (step === undefined || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    event.stopPropagation();
    show(step);
  });

  whenLayoutChanges(figure, () => show(slider.valueAsNumber));
  show(firstStep);
}

// A box that ends where the window does can show its newest row without the page scrolling.
function fitToWindow(box, figure) {
  const controlsEnd = figure.querySelector(".heading").getBoundingClientRect().bottom;
  const top = Math.max(box.getBoundingClientRect().top, controlsEnd);
  box.style.setProperty("--room", `${innerHeight - top - MARGIN_BELOW}px`);
}

// Calls `redraw` when the figure gets another width, and before and after it is printed.
function whenLayoutChanges(figure, redraw) {
  let width = figure.offsetWidth;
  new ResizeObserver(() => {
    if (!figure.offsetWidth || figure.offsetWidth === width) return;
    width = figure.offsetWidth;
    requestAnimationFrame(redraw);
  }).observe(figure);
  figure.addEventListener("redraw", redraw);
}

function markAsPrinting(isPrinting) {
  for (const figure of document.querySelectorAll(".bpe.stepper")) {
    if (figure.classList.contains("printing") === isPrinting) continue;
    figure.classList.toggle("printing", isPrinting);
    figure.dispatchEvent(new Event("redraw"));
  }
}

function copyIfAsked(target) {
  if (target.matches("[data-copy]")) copyIds(target.closest(".id-list"));
}

async function copyIds(list) {
  const [button, code] = list.children;
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(code);
    button.textContent = "Press Ctrl+C";
  }
}

addEventListener("beforeprint", () => markAsPrinting(true));
addEventListener("afterprint", () => markAsPrinting(false));
