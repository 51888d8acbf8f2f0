"use strict";
(() => {
  const byId = (id) => document.getElementById(id);
  const data = JSON.parse(byId("data").textContent);
  const everyRow = data.names.map((_, row) => row);
  const many = everyRow.length > 2000;
  // Some office machines and remote desktops have no WebGL. The flat view must work there too.
  const webGL = Boolean(document.createElement("canvas").getContext("webgl"));
  const SYMBOLS = { o: "circle", s: "square", "^": "triangle-up", D: "diamond", v: "triangle-down", P: "cross", X: "x" };

  // Plotly reads its texts as a kind of HTML.
  const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

  function menu(id, texts, chosen, none) {
    const select = byId(id);
    if (none) select.add(new Option(none, -1));
    texts.forEach((text, index) => select.add(new Option(text, index)));
    select.value = chosen;
    select.addEventListener("change", draw);
    return select;
  }

  function date(seconds) {
    return new Date(1000 * seconds).toISOString().slice(0, 19).replace("T00:00:00", "").replace("T", " ");
  }

  function valueText(colouring, row) {
    const value = colouring.values[row];
    if (value === null) return "(missing)";
    if (colouring.groups.length) return colouring.groups[value].name;
    return colouring.dated ? date(value) : String(Number(value.toPrecision(7)));
  }

  function colourBar(colouring, values) {
    const bar = { title: { text: plain(colouring.title) }, thickness: 14, len: 0.8 };
    if (!colouring.dated) return bar;
    const low = values.reduce((a, b) => Math.min(a, b)), high = values.reduce((a, b) => Math.max(a, b));
    const tickvals = [0, 1, 2, 3, 4].map((step) => low + ((high - low) * step) / 4);
    const length = high - low > 5 * 86400 ? 10 : 19;
    return { ...bar, tickvals, ticktext: tickvals.map((value) => date(value).slice(0, length)) };
  }

  // The rows in parts that share a legend entry, each with the look of its marks.
  function parts(colouring, deep) {
    if (!colouring) return [{ rows: everyRow, marker: { color: "#0072B2" } }];
    const where = (test) => everyRow.filter((row) => test(colouring.values[row]));
    if (colouring.groups.length) {
      return colouring.groups.map((group, code) => ({
        rows: where((value) => value === code),
        name: plain(group.name),
        marker: { color: group.color, symbol: deep || many ? "circle" : SYMBOLS[group.marker] },
      }));
    }
    const rows = where((value) => value !== null);
    const color = rows.map((row) => colouring.values[row]);
    return [
      { rows: where((value) => value === null), marker: { color: "#BBBBBB" } },
      { rows, marker: { color, colorscale: "Viridis", colorbar: colourBar(colouring, color) } },
    ];
  }

  function draw() {
    const [across, up, depth] = axisMenus.map((select) => Number(select.value));
    const deep = depth >= 0;
    const colouring = data.colourings[colourMenu.value];
    const columns = [across, up, depth].map((index) => data.scores[index] ?? data.numbers);
    const hover = (row) => {
      const lines = [data.names[row]];
      if (colouring && valueText(colouring, row) !== lines[0]) lines.push(`${colouring.title}: ${valueText(colouring, row)}`);
      return lines.map(plain).join("<br>");
    };
    const size = deep ? (many ? 2 : 4) : many ? 4 : 9;
    // The largest part comes first, so that it does not bury the small ones.
    const traces = parts(colouring, deep)
      .map((part, legendrank) => ({ ...part, legendrank }))
      .filter((part) => part.rows.length)
      .sort((a, b) => b.rows.length - a.rows.length)
      .map(({ rows, name, marker, legendrank }) => {
        const [x, y, z] = columns.map((column) => column && rows.map((row) => column[row]));
        return {
          type: deep ? "scatter3d" : many && webGL ? "scattergl" : "scatter",
          mode: "markers", x, y, ...(deep && { z }), name, legendrank, showlegend: name !== undefined,
          hovertext: rows.map(hover), hoverinfo: "text",
          marker: { size, opacity: many ? 0.7 : 0.9, ...marker },
        };
      });
    const axis = (index) => ({
      title: { text: data.axes[index] ?? "Row" }, zerolinecolor: "#BBBBBB", gridcolor: "#EEEEEE", automargin: true,
    });
    const layout = {
      margin: { l: 10, r: 10, t: 30, b: 10 },
      font: { family: "system-ui, sans-serif", size: 13 },
      hovermode: "closest",
      legend: { title: { text: colouring ? plain(colouring.title) : "" }, itemsizing: "constant" },
    };
    if (deep) {
      const inSpace = (index) => ({ title: { text: components[index] } });
      layout.scene = { xaxis: inSpace(across), yaxis: inSpace(up), zaxis: inSpace(depth), aspectmode: "data" };
      layout.scene.camera = { up: { x: 0, y: 1, z: 0 }, eye: { x: 0.9, y: 0.8, z: 2.1 } };
      layout.scene.dragmode = "orbit";
    } else {
      layout.xaxis = axis(across);
      layout.yaxis = { ...axis(up), ...(up >= 0 && { scaleanchor: "x" }) };
    }
    const buttons = deep ? ["toImage", "resetCameraDefault3d"] : ["toImage", "zoom2d", "pan2d", "resetScale2d"];
    Plotly.react("view", traces, layout, { responsive: true, displaylogo: false, modeBarButtons: [buttons] });
  }

  const components = data.axes.map((label) => label.replace(" of the variance", ""));
  const single = components.length === 1;
  const axisMenus = [
    menu("x", components, 0),
    menu("y", single ? [] : components, single ? -1 : 1, single && "Row"),
    menu("z", components, -1, webGL ? "None" : "Needs WebGL"),
  ];
  axisMenus[2].disabled = components.length < 3 || !webGL;
  const colourMenu = menu("colour", data.colourings.map((colouring) => colouring.title), data.firstColouring, "Nothing");
  draw();
})();
