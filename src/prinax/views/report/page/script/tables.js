// Each table in full, as CSV or for the clipboard.
function wholeTable(name) {
  if (name === "loadings") {
    const { names, loadings, communalities } = variables;
    const header = ["variable", ...loadings.map((_, index) => componentName(index)), "communality"];
    return [header, ...names.map((title, at) => [title, ...loadings.map((column) => column[at]), communalities[at]])];
  }
  if (name !== "scores") return data.tables[name];
  const extra = fields.filter((field) => field.kind !== "Variables" && field.title !== data.naming);
  const key = (title) => (/^row [\d,]+$/.test(title) ? title.replace(/\D/g, "") : title);
  return [
    [data.naming || "row", ...extra.map((field) => field.title), ...data.scores.map((_, index) => componentName(index))],
    ...everyRow.map((row) => [key(data.names[row]), ...extra.map((field) => cellOf(field, row)), ...data.scores.map((column) => column[row])]),
  ];
}

// An apostrophe keeps a spreadsheet from running text as a formula, as in the files that prinax writes.
function delimited(lines, separator) {
  const cell = (value) => {
    if (typeof value !== "string") return value ?? "";
    const risky = /^'*\s*[=+\-@]./s.test(value) && !/^[-+][0-9.,]+([eE][-+]?[0-9]+)?$/.test(value);
    const text = risky ? `'${value}` : value;
    return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  };
  return lines.map((line) => `${line.map(cell).join(separator)}\r\n`).join("");
}

for (const place of document.querySelectorAll("[data-table]")) {
  const name = place.dataset.table, said = element("span", { role: "status" });
  const copyAll = () => {
    const lines = wholeTable(name);
    said.textContent = copy(delimited(lines, "\t")) ? `Copied ${(lines.length - 1).toLocaleString("en")} rows.` : "The browser refused to copy.";
  };
  // The byte order mark tells Excel that the file is UTF-8.
  const save = () => download(`${name}.csv`, new Blob(["\ufeff", delimited(wholeTable(name), ",")], { type: "text/csv" }));
  place.append(button("Copy", copyAll), button("Download CSV", save), said);
}
