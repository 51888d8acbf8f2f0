// All that the page knows of the chosen row and the chosen variable.
const CARD_COMPONENTS = 10;
const pairs = (entries) => element("dl", {}, ...entries.map(([name, value]) => (
  element("div", {}, element("dt", {}, name), " ", element("dd", {}, value), " ")
)));
const onComponents = (columns, at) => pairs(
  columns.slice(0, CARD_COMPONENTS).map((column, index) => [componentName(index), numberText(column[at], 3)]),
);

function heading(name, key) {
  const close = button("×", () => change({ [key]: -1 }), "close");
  close.ariaLabel = "Close";
  return [close, element("h3", {}, name)];
}

function standouts(row) {
  const items = data.standouts.filter((rank) => rank.variables[row] >= 0).map((rank) => {
    const variable = rank.variables[row], size = rank.sizes[row];
    const how = `${Math.abs(size)} SD ${size > 0 ? "above" : "below"} ${data.units.usual} of ${numberText(variables.means[variable])}`;
    const name = button(briefName(variable), () => change({ variable }), "link");
    return element("li", {}, name, ` ${data.units.verb} ${numberText(rank.values[row])}, `, element("small", {}, how));
  });
  if (!items.length) return [element("p", {}, "None of its values is a standard deviation or more from the average.")];
  return [element("h4", {}, "Stands out in"), element("ul", {}, ...items)];
}

function rowCard(row) {
  const labels = fields.filter((field) => field.kind === "Labels" && field.title !== data.naming);
  const verdict = isUnusual(row) ? `Unusual: it ${verdicts[row]}` : verdicts ? "Usual: it is within both limits." : "Not checked for being unusual.";
  return [
    ...heading(data.names[row], "row"),
    pairs(labels.map((field) => [field.title, cellText(field, row)])),
    element("p", { className: isUnusual(row) ? "unusual" : "" }, verdict),
    ...(shownRows().includes(row) ? [] : [element("p", {}, "The filter hides this row.")]),
    ...standouts(row),
    element("h4", {}, "Scores"), onComponents(data.scores, row),
  ];
}

function variableCard(variable) {
  const colour = fieldOf(variable), share = (100 * variables.communalities[variable]).toFixed(0);
  const parts = [
    ...heading(variables.names[variable], "variable"),
    element("p", {}, `It has ${data.units.usual} of ${numberText(variables.means[variable])}. The components hold ${share}% of its variation.`),
    element("h4", {}, "Loadings"), onComponents(variables.loadings, variable),
  ];
  if (colour < 0) return [...parts, element("p", {}, "The page holds the values of the heavier variables only, so this one cannot colour the rows.")];
  if (state.row >= 0) parts.push(element("p", {}, `In ${data.names[state.row]}: ${cellText(fields[colour], state.row)}`));
  return [...parts, button("Colour the rows by it", () => change({ colour }))];
}

watch(({ row, variable, filters }) => [row, variable, filters], () => {
  byId("row-card").replaceChildren(...(state.row < 0 ? [] : rowCard(state.row)));
  byId("variable-card").replaceChildren(...(state.variable < 0 ? [] : variableCard(state.variable)));
  byId("hint").hidden = state.row >= 0 || state.variable >= 0;
});
