// What every figure is drawn with. All text in a figure's data is HTML that Python made safe.

function tag(name, classes, content = "", attributes = "") {
  return `<${name} class="${classes}" ${attributes}>${[content].flat().join("")}</${name}>`;
}

// A piece's tokens once the merges up to `step` are made. See Snippets.piece in figures.py.
function tokensAt(piece, step, snippets) {
  const tokens = piece.tokens.map((key, node) => {
    const characters = snippets[piece.characters[node]];
    return { key, node, html: snippets[key], characters, continues: !characters, size: 1, made: 0 };
  });
  for (const [number, [made, position, key]] of piece.joins.entries()) {
    if (made > step) break;
    const [left, right] = tokens.slice(position, position + 2);
    tokens.splice(position, 2, {
      key,
      node: piece.tokens.length + number,
      html: snippets[key],
      characters: left.characters + right.characters,
      continues: left.continues, // whether it starts in the middle of a character
      size: left.size + right.size, // in first tokens
      made,
      halves: [left, right],
    });
  }
  return tokens;
}

function chip(token, classes = token.made ? "merged" : "", attributes = "") {
  return tag("bdi", `token ${classes}`, token.html, `dir="ltr" ${attributes}`);
}

// A token that stands out if `step` made it.
function chipAt(token, step) {
  return chip(token, token.made && token.made === step ? "new" : undefined);
}

// Each token as `draw` gives it, with fragments in a bracket under their character.
function bracketed(tokens, draw) {
  const groups = [];
  for (const [position, token] of tokens.entries()) {
    if (!token.continues) groups.push({ characters: "", drawn: [] });
    groups.at(-1).characters += token.characters;
    groups.at(-1).drawn.push(draw(token, position));
  }
  const drawGroup = ({ characters, drawn }) =>
    drawn.length === 1
      ? drawn[0]
      : tag("span", "bracket", [tag("bdi", "character", characters), tag("span", "under", drawn)]);
  return groups.map(drawGroup).join("");
}

function goTo(step) {
  return `data-go="${step}"`;
}

// The pair that merges at a step of a piece, and the pairs that it beat.
function contest(piece, step, snippets) {
  const [left, right] = tokensAt(piece, step, snippets).find(({ made }) => made === step).halves;
  const rank = tag("span", "rank lowest", `rank ${ranksOf(piece)(left, right)}`);
  return `${rank} ${piece.captions[step - 1].map((key) => snippets[key]).join("")}.`;
}

function ranksOf(piece) {
  const ranks = new Map(piece.ranks.map(([left, right, rank]) => [`${left} ${right}`, rank]));
  return (left, right) => ranks.get(`${left.key} ${right?.key}`);
}

// Unlike scrollIntoView, this never moves the page, and so never moves the controls.
function scrollBoxTo(box, element) {
  if (!box || !element) return;
  const outer = box.getBoundingClientRect();
  const inner = element.getBoundingClientRect();
  const tooHigh = inner.top - outer.top;
  const tooLow = inner.bottom - outer.bottom;
  if (tooHigh < 0 || tooLow > 0) box.scrollTop += Math.min(tooHigh, Math.max(0, tooLow));
}
