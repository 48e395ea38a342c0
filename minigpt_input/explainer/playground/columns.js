// The columns of the Tokens tab. Each is one stop for the Tab key, and the arrows move within it.

// Lines far down a column arrive as comments, and become elements when they are needed.
function unpack(line) {
  if (line?.firstChild instanceof Comment) line.innerHTML = line.firstChild.data;
  return line;
}

function startColumn(box, topLine) {
  const observer = new IntersectionObserver(
    (entries) => entries.forEach((entry) => entry.isIntersecting && unpack(entry.target)),
    { root: box, rootMargin: "100px" },
  );
  box.querySelectorAll(".line:empty").forEach((line) => observer.observe(line));
  const top = box.children[topLine] ?? box.firstElementChild;
  if (!top) return;
  makeTabStop(tokensOf(top)[0]);
  if (topLine > 0) box.scrollTop = top.offsetTop;
  box.addEventListener("keydown", moveFocus);
}

function firstLineInView(box) {
  return [...box.children].findIndex(
    (line) => line.offsetTop + line.offsetHeight > box.scrollTop + 4,
  );
}

function tokensOf(line) {
  return [...(unpack(line)?.querySelectorAll(".token") ?? [])];
}

function makeTabStop(token) {
  token.closest(".lines").querySelector('[tabindex="0"]')?.setAttribute("tabindex", "-1");
  Object.assign(token, { tabIndex: 0, role: "button", title: `ID ${token.dataset.id}` });
}

function moveFocus(event) {
  const token = event.target.closest(".token");
  if (!token || event.altKey) return;
  if (event.ctrlKey || event.metaKey) {
    if (event.key === "c" && getSelection().isCollapsed)
      copyIds(token.closest(".column").querySelector(".id-list"));
    return;
  }
  const line = token.closest(".line");
  const around = [line.previousElementSibling, line, line.nextElementSibling].flatMap(tokensOf);
  const place = around.indexOf(token);
  const moves = {
    ArrowLeft: () => around[place - 1],
    ArrowRight: () => around[place + 1],
    ArrowUp: () => nearestInNextRow(token, around.slice(0, place).reverse()),
    ArrowDown: () => nearestInNextRow(token, around.slice(place + 1)),
    Home: () => tokensOf(line.parentElement.firstElementChild)[0],
    End: () => tokensOf(line.parentElement.lastElementChild).at(-1),
  };
  if (!(event.key in moves)) return;
  event.preventDefault();
  const next = moves[event.key]() ?? token;
  makeTabStop(next);
  next.focus();
}

// Of the first row in `others` that is not the token's own, the token closest to it sideways.
function nearestInNextRow(token, others) {
  const boxOf = (element) => element.getBoundingClientRect();
  const sharesRow = (one, other) =>
    boxOf(one).top < boxOf(other).bottom && boxOf(other).top < boxOf(one).bottom;
  const distance = (other) => Math.abs(boxOf(other).left - boxOf(token).left);
  const first = others.find((other) => !sharesRow(other, token));
  const row = first ? others.filter((other) => sharesRow(other, first)) : [];
  return row.sort((one, other) => distance(one) - distance(other))[0];
}

addEventListener("beforeprint", () => document.querySelectorAll(".line:empty").forEach(unpack));
