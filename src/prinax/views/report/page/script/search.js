// Finding a row or a variable by name.
const MOST_MATCHES = 8;
const search = byId("search"), matchList = byId("matches");
// Neither case, accents nor a number's commas should stand in the way.
const folded = (text) => text.normalize("NFD").replace(/\p{M}|(?<=\d),(?=\d)/gu, "").toLowerCase();
let findable;

function matches(query) {
  findable ??= [
    ...variables.names.map((name, variable) => ({ name, kind: "variable", choice: { variable } })),
    ...data.names.map((name, row) => ({ name, kind: "row", choice: { row } })),
  ].map((entry) => ({ ...entry, key: folded(entry.name) }));
  const rank = ({ name, key }) => (name === search.value ? -1 : key === query || key === `row ${query}` ? 0 : key.startsWith(query) ? 1 : 2);
  return findable.filter(({ key }) => key.includes(query)).sort((a, b) => rank(a) - rank(b));
}

function showMatches() {
  const query = folded(search.value.trim()), found = query ? matches(query) : [];
  const items = found.slice(0, MOST_MATCHES).map(({ name, kind, choice }) => {
    const item = button(name, () => {
      change(choice);
      matchList.replaceChildren();
      search.focus({ preventScroll: true });
    });
    item.append(" ", element("small", {}, kind));
    return item;
  });
  const among = data.total > everyRow.length ? ` among the ${everyRow.length.toLocaleString("en")} rows that this page holds` : "";
  if (query && !found.length) items.push(element("p", {}, `Nothing has that name${among}.`));
  if (found.length > MOST_MATCHES) items.push(element("p", {}, `and ${(found.length - MOST_MATCHES).toLocaleString("en")} more`));
  matchList.replaceChildren(...items);
}

search.oninput = showMatches;
byId("finder").onkeydown = (event) => {
  const stops = [search, ...matchList.querySelectorAll("button")], at = stops.indexOf(event.target);
  if (event.key === "Enter" && at === 0) stops[1]?.click();
  else if (event.key === "ArrowDown") stops[at + 1]?.focus();
  else if (event.key === "ArrowUp") stops[at - 1]?.focus();
  else if (event.key === "Escape") matchList.replaceChildren();
  else return;
  event.preventDefault();
};
document.addEventListener("click", ({ target }) => byId("finder").contains(target) || matchList.replaceChildren());
