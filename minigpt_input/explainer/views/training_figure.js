// Training: a timeline with its ties, the contest of a step, and the pieces that it changed.

figureKinds.training = ({ steps, ties, pieces, snippets }, body) => {
  const merges = Array.from(steps.entries()).slice(1, -1);
  const disputed = merges.filter(([, merge]) => merge.rulesDisagree).map(([step]) => step);
  const panel = (name, content) => tag("div", "panel", [tag("div", "name", name), content]);

  function timeline() {
    const marks = merges.map(([step, { tie, rulesDisagree }]) => {
      const [classes, note] = rulesDisagree
        ? ["disputed", ": the tie rules disagree"]
        : tie
          ? ["agreed", ": a tie"]
          : ["", ""];
      return tag("span", `mark ${classes}`, "", `${goTo(step)} title="Merge ${step}${note}"`);
    });
    const keys = [
      tag("span", "mark agreed"),
      " a tie ",
      tag("span", "mark disputed"),
      " the rules disagree ",
      disputed.length
        ? tag("button", "", `Go to merge ${disputed[0]}`, `type="button" ${goTo(disputed[0])}`)
        : "",
    ];
    const hasTies = merges.some(([, merge]) => merge.tie);
    return (
      tag("div", "timeline", marks) + tag("p", "note keys", [ties, " ", ...(hasTies ? keys : [])])
    );
  }

  const cards = merges.map(([step, merge]) => tag("span", "", merge.learned, goTo(step)));
  const learned = panel(
    "Tokens learned: click one to go to its merge",
    tag("div", "cards learned", cards, 'tabindex="-1"'),
  );
  const stage = tag("div", "stage");
  body.innerHTML = merges.length ? timeline() + stage + learned : stage;

  function bars({ bars, learned }) {
    if (!bars.length) return tag("p", "note", "None is left.");
    const highest = bars[0][1];
    const rows = bars.map(([pair, count], place) => {
      const role = !learned || count < highest ? "" : place ? "tied" : "winner";
      const bar = tag("span", "bar", "", `style="width:${(100 * count) / highest}%"`);
      return tag(
        "tr",
        role,
        [snippets[pair], bar, count.toLocaleString("en")].map((cell) => `<td>${cell}</td>`),
      );
    });
    return tag("table", "bars", rows);
  }

  function strip(piece, step) {
    const tokens = tokensAt(piece, step, snippets);
    const isChanged = step > 0 && tokens.some(({ made }) => made === step);
    const content = bracketed(tokens, (token) => chipAt(token, step));
    return tag(
      "span",
      isChanged ? "piece current" : "piece",
      `${content}<b>×${piece.count.toLocaleString("en")}</b>`,
    );
  }

  function draw(step) {
    const now = steps[step];
    const corpus = tag(
      "div",
      "corpus fitted",
      now.places.map((place) => strip(pieces[place], step)),
      'tabindex="-1"',
    );
    const columns = [
      panel("Most frequent pairs", bars(now) + (now.tie ?? "")),
      panel(now.heading, corpus),
    ];
    body.querySelector(".stage").innerHTML =
      tag("p", "caption", now.caption) + tag("div", "columns", columns);
    for (const element of body.querySelectorAll(":is(.timeline, .learned) > *")) {
      element.classList.toggle("now", Number(element.dataset.go) === step);
      element.classList.toggle("later", Number(element.dataset.go) > step);
    }
  }

  function reveal() {
    scrollBoxTo(body.querySelector(".learned"), body.querySelector(".learned .now"));
    scrollBoxTo(body.querySelector(".corpus"), body.querySelector(".corpus .current"));
  }

  return { draw, reveal, stops: disputed };
};
