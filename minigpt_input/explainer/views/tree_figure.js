// A merge tree. A branch that is too wide to stand upright is turned on its side, as an outline.

const PAPER_WIDTH = 44; // in em: what A4 and Letter leave for a tree
const MOST_INDENTS = 14; // deeper branches would have no room left

figureKinds.tree = ({ piece, labels, snippets }, body) => {
  const roots = tokensAt(piece, Infinity, snippets);

  function branch(token, step) {
    const node = tag("div", "node", [
      chipAt(token, step),
      tag("span", "label", labels[token.node]),
    ]);
    const halves = token.halves
      ? tag(
          "div",
          "halves",
          token.halves.map((half) => branch(half, step)),
        )
      : "";
    return tag("div", token.made > step ? "branch unmade" : "branch", [node, halves]);
  }

  function draw(step) {
    const first = bracketed(tokensAt(piece, 0, snippets), (token) => chip(token));
    const hasFragments = piece.characters.some((key) => !snippets[key]);
    const caption = step ? contest(piece, step, snippets) : "Nothing is merged yet.";
    body.innerHTML = tag("div", "stage", [
      hasFragments ? tag("p", "caption", tag("span", "piece", first)) : "",
      piece.joins.length ? tag("p", "caption", caption) : "",
      tag(
        "div",
        "tree",
        roots.map((root) => branch(root, step)),
      ),
    ]);
    turnWideBranches(body.querySelector(".tree"), body.closest(".printing"));
  }

  return { draw };
};

function turnWideBranches(tree, isForPaper) {
  const em = parseFloat(getComputedStyle(tree).fontSize);
  const room = isForPaper ? PAPER_WIDTH * em : tree.clientWidth;
  const indent = parseFloat(getComputedStyle(tree).getPropertyValue("--indent")) * em;
  // All are measured first, since each change of class would have the browser lay them out again.
  const widths = new Map(
    Array.from(tree.querySelectorAll(".branch"), (branch) => [branch, branch.offsetWidth]),
  );
  const waiting = Array.from(tree.children, (branch) => [branch, 0]);
  for (const [branch, indents] of waiting) {
    if (widths.get(branch) + indents * indent <= room) continue;
    branch.classList.add("sideways");
    branch.classList.toggle("flush", indents === MOST_INDENTS);
    for (const half of branch.querySelectorAll(":scope > .halves > *")) {
      waiting.push([half, Math.min(MOST_INDENTS, indents + 1)]);
    }
  }
}
