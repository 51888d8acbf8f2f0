// Which rows are shown.
function passes(index, filter) {
  const { values } = fields[index];
  if (filter.levels) {
    const levels = new Set(filter.levels);
    return (row) => levels.has(values[row]);
  }
  return (row) => values[row] !== null && values[row] >= (filter.low ?? -Infinity) && values[row] <= (filter.high ?? Infinity);
}

function shownRows(exceptField = -1) {
  const tests = Object.entries(state.filters)
    .filter(([index]) => Number(index) !== exceptField)
    .map(([index, filter]) => passes(index, filter));
  return everyRow.filter((row) => tests.every((test) => test(row)));
}

// The filters with that of one field set, or taken away where it lets every row through.
function filtersWith(index, filter) {
  const filters = { ...state.filters, [index]: filter };
  const open = filter.levels ? filter.levels.length === fields[index].levels.length : filter.low === null && filter.high === null;
  if (open) delete filters[index];
  return filters;
}

function filterText(index, { levels, low, high }) {
  const field = fields[index];
  if (levels) {
    const names = levels.length > 4 ? `one of ${levels.length} values` : levels.map((level) => field.levels[level]).join(" or ");
    return `${field.title} is ${names || "none"}`;
  }
  const text = (value) => (field.dated ? dateText(value).slice(0, 10) : numberText(value));
  return `${field.title} is ${[low !== null && `from ${text(low)}`, high !== null && `up to ${text(high)}`].filter(Boolean).join(" ")}`;
}
