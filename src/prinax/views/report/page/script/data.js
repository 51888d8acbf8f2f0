// What the page holds, and its values as text.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const { variables, verdicts } = data;
const everyRow = data.names.map((_, row) => row);
const componentName = (index) => `${data.prefix}${index + 1}`;
const briefName = (variable) => variables.brief[variable] ?? variables.names[variable];
const isUnusual = (row) => verdicts !== null && row in verdicts;
const BLUE = "#0072B2", RED = "#D55E00", PALE = "#BBBBBB", INK = "#222222";

// A field has a value for each row: a number, a date in seconds, or the code of one of its levels.
const fields = [
  ...data.labels.map((label) => ({ ...label, kind: "Labels" })),
  ...(verdicts === null ? [] : [{
    title: "Unusual rows", kind: "Verdict", levels: ["usual", "unusual"], groupOf: [0, 1],
    groups: [{ name: "usual", color: BLUE, marker: "o" }, { name: "unusual", color: RED, marker: "^" }],
    values: everyRow.map((row) => Number(isUnusual(row))),
  }]),
  ...variables.held.map((variable, at) => (
    { title: briefName(variable), kind: "Variables", variable, values: data.cells[at] }
  )),
];
const fieldOf = (variable) => fields.findIndex((field) => field.variable === variable);

const dateText = (seconds) => new Date(1000 * seconds).toISOString().slice(0, 19).replace("T00:00:00", "").replace("T", " ");
const numberText = (value, digits = 15) => String(Number(value.toPrecision(digits))).replace("-", "−");

// As the table had it, or null for a gap.
function cellOf(field, row) {
  const value = field.values[row];
  if (field.levels) return field.levels[value] === "(missing)" ? null : field.levels[value];
  if (value === null) return null;
  return field.texts?.[row] ?? (field.dated ? dateText(value) : value);
}
const cellText = (field, row) => String(cellOf(field, row) ?? "(missing)");

// Strings among the children become text, and never markup.
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}
const button = (text, onclick, className = "") => element("button", { type: "button", onclick, className }, text);

// Plotly reads its texts as a kind of HTML.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const range = (values) => values.reduce(([low, high], x) => [Math.min(low, x), Math.max(high, x)], [Infinity, -Infinity]);
