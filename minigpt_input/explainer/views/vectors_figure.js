// The first layer as heat maps, with the numbers of the cell under the pointer spelled out.

figureKinds.vectors = ({ maps, steps }, body) => {
  const HINT = "Point at a cell for its numbers.";
  const GRADIENTS = ["upstream", "tokenGradient", "positionGradient"];

  function heatMap(key) {
    const { name, labels, values } = maps[key];
    // The gradients share a scale, so that a row that was picked twice is visibly stronger.
    const alike = GRADIENTS.includes(key) ? GRADIENTS : [key];
    const sizes = alike
      .flatMap((map) => maps[map]?.values.flat() ?? [])
      .map((value) => Math.abs(value));
    const largest = Math.max(0, ...sizes.filter(Number.isFinite));
    const rows = labels.map((label, row) => {
      const cells = values[row].map((value, column) => {
        const style = `--strength:${Math.round((100 * Math.abs(value)) / largest) || 0}%`;
        return tag(
          "td",
          value < 0 ? "heat negative" : "heat",
          "",
          `style="${style}" title="${value}" data-column="${column}"`,
        );
      });
      const after = label.after ? tag("td", "label", label.after) : "";
      const content = [characterCell(labels, row), tag("th", "", label.html), ...cells, after];
      return tag("tr", "", content, `data-row="${row}" data-id="${label.id ?? ""}"`);
    });
    const scale = tag("p", "note scale", [-largest, tag("span", "ramp"), largest]);
    const table = tag(
      "table",
      "heat-map",
      rows,
      `data-map="${key}" style="--columns:${values[0].length}"`,
    );
    return tag("div", "panel", [tag("div", "name", name), table, scale]);
  }

  // A character's cell reaches down beside all of its fragments.
  function characterCell(labels, row) {
    const { character, rows } = labels[row];
    if (character) return tag("td", "beside", character, `rowspan="${rows}"`);
    const isCovered = labels.some((label, start) => start < row && row < start + label.rows);
    return isCovered ? "" : "<td></td>";
  }

  // How the number in a cell came about.
  function reading(key, row, column) {
    const at = (map, place = row) => maps[map].values[place][column];
    let sum = "";
    if (key === "inputs" && maps.positions)
      sum = `token ${at("tokens")} + position ${at("positions")} = `;
    if (key === "tokenGradient") {
      const { id } = maps[key].labels[row];
      const terms = maps.upstream.labels.flatMap((label, place) =>
        label.id === id ? [at("upstream", place)] : [],
      );
      if (terms.length > 1) sum = `${terms.join(" + ")} → `;
    }
    return `${maps[key].labels[row].html} dimension ${column}: ${sum}<b>${at(key)}</b>`;
  }

  body.addEventListener("pointerover", ({ target }) => {
    const { row, id } = target.closest("tr")?.dataset ?? {};
    for (const other of body.querySelectorAll("tr")) {
      other.classList.toggle("same", id ? other.dataset.id === id : other === target.closest("tr"));
    }
    const { column } = target.dataset;
    body.querySelector(".reading").innerHTML = column
      ? reading(target.closest("table").dataset.map, row, column)
      : HINT;
  });

  function draw(step) {
    body.innerHTML = tag("div", "stage", [
      tag("p", "caption", steps[step].caption),
      tag("div", "heat-maps", steps[step].maps.map(heatMap)),
      tag("p", "reading", HINT),
    ]);
  }

  return { draw };
};
