// An encoding: the text and its pieces, and a ladder of the merges of the current piece.

const NEARBY_TOKENS = 150; // the row of tokens shows about this many on each side of the piece
const LADDER_TOKENS = 1500; // on screen, a longer ladder leaves its first rungs out

figureKinds.encoding = (data, body) => {
  const { snippets, firstSteps } = data;
  const pieces = data.order.map((place) => data.pieces[place]);
  const stepsOf = (piece) => piece.joins.length || 1;
  const last = pieces.length ? firstSteps.at(-1) + stepsOf(pieces.at(-1)) : 1;

  const row = (name, content) => tag("div", "row", [tag("div", "name", name), content]);
  const typed = data.text.map((html, at) => tag("span", "", html, goTo(firstSteps[at] ?? last)));
  const wholes = pieces.map((piece, at) =>
    chip({ html: snippets[piece.whole] }, "whole", goTo(firstSteps[at])),
  );
  const overview = [
    row("Text", tag("div", "value text", typed, 'tabindex="-1"')),
    row("Pieces", tag("div", "value wholes", wholes, 'tabindex="-1"')),
    row("Tokens", tag("div", "value so-far", "", 'tabindex="-1"')),
  ];
  body.innerHTML = tag("div", "encoding", [tag("div", "overview", overview), tag("div", "stage")]);
  const [text, wholesRow, soFar] = body.querySelectorAll(".value");
  const stage = body.querySelector(".stage");

  // The pieces around one, as far as NEARBY_TOKENS reaches.
  function nearby(centre) {
    let [start, end] = [centre, centre + 1];
    for (let left = NEARBY_TOKENS; start > 0 && left > 0;) left -= pieces[--start].tokens.length;
    for (let left = NEARBY_TOKENS; end < pieces.length && left > 0;)
      left -= pieces[end++].tokens.length;
    return [start, Math.min(end, pieces.length)];
  }

  function tokensSoFar(step, current) {
    const [start, end] = nearby(Math.max(0, current));
    const strips = pieces.slice(start, end).map((piece, offset) => {
      const at = start + offset;
      const done = step - firstSteps[at] + 1;
      const tokens =
        step === last ? tokensAt(piece.result, 0, snippets) : tokensAt(piece, done, snippets);
      const content = bracketed(tokens, (token) =>
        chipAt(token, at === current && step < last ? done : -1),
      );
      return tag("span", "piece", content, goTo(firstSteps[at]));
    });
    return { start, html: (start ? "…" : "") + strips.join("") + (end < pieces.length ? "…" : "") };
  }

  function merging(piece, done) {
    const closing = snippets[piece.closing];
    const hint = "Under each seam is the rank of that pair. The lowest merges first.";
    return [
      tag("p", "caption", done ? contest(piece, done, snippets) : closing),
      tag(
        "div",
        "fitted",
        ladder(piece, done, snippets, body.closest(".printing")),
        'tabindex="-1"',
      ),
      tag("p", "note hint", done ? (done < piece.joins.length ? hint : closing) : ""),
    ].join("");
  }

  function result() {
    let number = 0;
    const card = (token, id) =>
      tag("span", "card", [chip(token, `hue${number++ % 5}`), `<b>${id}</b>`]);
    const cards = pieces.map((piece) =>
      bracketed(tokensAt(piece.result, 0, snippets), (token, at) => card(token, piece.ids[at])),
    );
    const box = tag("div", "fitted", [tag("div", "cards", cards), data.ending], 'tabindex="-1"');
    return tag("p", "caption", "Each token is replaced by its ID.") + data.idList + box;
  }

  function draw(step) {
    const current = firstSteps.findLastIndex((first) => first <= step);
    const { start, html } = tokensSoFar(step, current);
    soFar.innerHTML = html;
    body.querySelectorAll(".current").forEach((element) => element.classList.remove("current"));
    if (step === 0 || step === last) {
      stage.innerHTML = step ? result() : tag("p", "caption", data.introduction);
      return;
    }
    for (const element of [
      text.children[current],
      wholesRow.children[current],
      soFar.children[current - start],
    ]) {
      element.classList.add("current");
    }
    const piece = pieces[current];
    stage.innerHTML = merging(piece, Math.min(piece.joins.length, step - firstSteps[current] + 1));
  }

  function reveal() {
    for (const box of [text, wholesRow, soFar]) scrollBoxTo(box, box.querySelector(".current"));
    scrollBoxTo(soFar, soFar.querySelector(".new"));
    const box = stage.querySelector(".fitted");
    for (const shown of [".rung.now", ".new"]) scrollBoxTo(box, stage.querySelector(shown));
  }

  return { draw, reveal, stops: firstSteps };
};

// A rung for each state up to `done` merges. A token is as wide as the first tokens that it joins.
function ladder(piece, done, snippets, isWhole) {
  const rankOf = ranksOf(piece);
  const first = isWhole ? 0 : Math.max(0, done - Math.ceil(LADDER_TOKENS / piece.tokens.length));
  const rungs = first ? [tag("p", "note hint", `${first} earlier rows are left out.`)] : [];
  for (let step = first; step <= done; step++) {
    const tokens = tokensAt(piece, step, snippets);
    const winner = step < done ? piece.joins[step][1] : undefined;
    const cells = bracketed(tokens, (token, position) => {
      const rank = rankOf(token, tokens[position + 1]);
      const seam =
        rank === undefined ? "" : tag("span", position === winner ? "rank lowest" : "rank", rank);
      return tag("span", "cell", [chipAt(token, done), seam], `style="--size:${token.size}"`);
    });
    rungs.push(tag("div", step === done ? "rung now" : "rung", cells));
  }
  const classes = piece.joins.length ? "ladder" : "ladder unmerged";
  return tag("div", classes, rungs, `style="--columns:${piece.tokens.length}"`);
}
