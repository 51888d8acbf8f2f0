// The menus and switches, each of which shows one part of the state and changes it.
function menu(key, fill) {
  const select = byId(key);
  fill(select);
  select.onchange = () => change({ [key]: Number(select.value) });
  watch((now) => now[key], () => { select.value = state[key]; });
  return select;
}

const componentsOr = (none) => (select) => {
  if (none) select.add(new Option(none, -1));
  data.axes.forEach((label, index) => select.add(new Option(label.replace(" of the variance", ""), index)));
};

const fieldsOr = (none) => (select) => {
  select.add(new Option(none, -1));
  const groups = {};
  fields.forEach(({ kind, title }, index) => {
    groups[kind] ??= select.appendChild(element("optgroup", { label: kind }));
    groups[kind].append(new Option(title, index));
  });
};

menu("x", componentsOr());
menu("y", data.axes.length > 1 ? componentsOr() : (select) => select.add(new Option("Row", -1)));
menu("z", componentsOr(webGL ? "None" : "Needs WebGL")).disabled = data.axes.length < 3 || !webGL;
menu("component", componentsOr());
menu("colour", fieldsOr("Nothing"));
menu("filter", fieldsOr("Nothing")).onchange = ({ target }) => {
  const filter = Number(target.value);
  change({ filter, ...(filter < 0 && { filters: {} }) });
};

for (const key of ["arrows", "rings"]) {
  byId(key).onchange = ({ target }) => change({ [key]: target.checked });
  watch((now) => now[key], () => { byId(key).checked = state[key]; });
}
byId("arrows").disabled = data.axes.length < 2;
byId("rings").parentElement.hidden = verdicts === null;

byId("only").onchange = ({ target }) => {
  const levels = target.value === "all" ? [...fields[state.filter].levels.keys()] : [Number(target.value)];
  change({ filters: filtersWith(state.filter, { levels }) });
};

byId("low").onchange = byId("high").onchange = () => {
  const { dated } = fields[state.filter];
  const end = (id, lastSecond) => {
    const value = byId(id).valueAsNumber;
    return Number.isNaN(value) ? null : dated ? value / 1000 + lastSecond : value;
  };
  change({ filters: filtersWith(state.filter, { low: end("low", 0), high: end("high", 86399) }) });
};

function showFilter() {
  const field = fields[state.filter], filter = state.filters[state.filter] ?? {};
  byId("only").parentElement.hidden = !field?.levels;
  if (field?.levels) {
    const chosen = !filter.levels ? "all" : filter.levels.length === 1 ? filter.levels[0] : "some";
    const some = element("option", { value: "some", disabled: true, hidden: true }, "Some");
    byId("only").replaceChildren(new Option("All", "all"), some, ...field.levels.map((name, level) => new Option(name, level)));
    byId("only").value = chosen;
  }
  for (const id of ["low", "high"]) {
    const input = byId(id), value = filter[id] ?? null, type = field?.dated ? "date" : "number";
    const text = value === null ? "" : field.dated ? dateText(value).slice(0, 10) : String(value);
    input.parentElement.hidden = !field || Boolean(field.levels);
    // Setting either again would take the cursor from a date that is being typed.
    if (input.type !== type) input.type = type;
    if (input.value !== text) input.value = text;
  }
  const texts = Object.entries(state.filters).map(([index, each]) => filterText(index, each));
  const count = `Showing ${shownRows().length.toLocaleString("en")} of ${everyRow.length.toLocaleString("en")} rows`;
  byId("shown").replaceChildren(...(texts.length ? [`${count}: ${texts.join(", and ")}. `, button("Show all", () => change({ filters: {} }))] : []));
}
watch(({ filter, filters }) => [filter, filters], showFilter);
