// Makes each figure's slider work. Python draws everything; this only shows and hides it.
// An element with data-from is visible from that step, and before data-until if it has one.

function startSteppers() {
  for (const figure of document.querySelectorAll(".bpe.stepper:not(.live)")) {
    startStepper(figure);
  }
}

function startStepper(figure) {
  const slider = figure.querySelector(".controls input");
  const [back, forward] = figure.querySelectorAll(".controls button");
  const last = Number(slider.max);
  const timed = Array.from(figure.querySelectorAll("[data-from]"), (element) => ({
    element,
    from: Number(element.dataset.from),
    until: Number(element.dataset.until ?? Infinity),
  }));

  function show(wanted) {
    const step = Math.max(0, Math.min(last, wanted));
    slider.value = step;
    figure.querySelector(".controls output").textContent = `${step} / ${last}`;
    back.setAttribute("aria-disabled", step === 0);
    forward.setAttribute("aria-disabled", step === last);
    for (const { element, from, until } of timed) {
      element.toggleAttribute("hidden", step < from || step >= until);
      element.classList.toggle("now", step > 0 && step === from);
    }
    figure.querySelectorAll(".now:is(.token, .rung, .card)").forEach(scrollBoxTo);
  }

  slider.addEventListener("input", () => show(slider.valueAsNumber));
  figure.addEventListener("click", ({ target }) => {
    const { move, go } = target.closest("[data-move], [data-go]")?.dataset ?? {};
    if (move) show(slider.valueAsNumber + Number(move));
    if (go) show(Number(go));
  });

  // A figure that is alone on its page needs no focus to hear the keys.
  const alone = figure.matches("body > main > *");
  (alone ? document : figure).addEventListener("keydown", (event) => {
    const step = slider.valueAsNumber;
    const keys = {
      ArrowLeft: step - 1, ArrowRight: step + 1, PageUp: step - 1, PageDown: step + 1,
      Home: 0, End: last,
    };
    if (event.key in keys && !(event.altKey || event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      event.stopPropagation(); // a notebook has its own uses for these keys
      show(keys[event.key]);
    }
  });

  figure.classList.add("live");
  figure.querySelector(".controls").hidden = last === 0;
  show(slider.valueAsNumber);
}

// Unlike scrollIntoView, this never moves the page itself.
function scrollBoxTo(element) {
  const box = element.closest(".scroller, .value");
  if (!box || box.matches(".large")) return;
  const outer = box.getBoundingClientRect();
  const inner = element.getBoundingClientRect();
  if (inner.top < outer.top || inner.bottom > outer.bottom) {
    box.scrollTop += inner.bottom - outer.bottom + 8;
  }
  const token = (element.querySelector(".new") ?? element).getBoundingClientRect();
  if (token.left < outer.left || token.right > outer.right) {
    box.scrollLeft += token.left - outer.left - Math.max(0, outer.width - token.width) / 2;
  }
}

startSteppers();
