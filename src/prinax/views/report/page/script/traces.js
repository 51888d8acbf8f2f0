// The marks of the view, as Plotly takes them.
const many = everyRow.length > 2000;
// Some office machines and remote desktops have no WebGL. The flat view must work there too.
const webGL = Boolean(document.createElement("canvas").getContext("webgl"));
const SYMBOLS = { o: "circle", s: "square", "^": "triangle-up", D: "diamond", v: "triangle-down", P: "cross", X: "x" };
const MOST_ARROWS = 12;
const BELOW = { orientation: "h", yref: "container", y: 0, yanchor: "bottom" };
const isDeep = () => state.z >= 0;
const coordinate = (index) => data.scores[index] ?? data.numbers;

function colourBar(field, [low, high], narrow) {
  const place = narrow ? { ...BELOW, len: 0.95 } : { len: 0.7, y: 0, yanchor: "bottom" };
  const bar = { title: { text: plain(field.title.slice(0, 40)), side: narrow ? "top" : "right" }, thickness: 12, ...place };
  if (!field.dated) return bar;
  const tickvals = (narrow ? [0.15, 0.5, 0.85] : [0, 0.25, 0.5, 0.75, 1]).map((part) => low + (high - low) * part);
  const length = high - low > 5 * 86400 ? 10 : 19;
  return { ...bar, tickvals, ticktext: tickvals.map((value) => dateText(value).slice(0, length)) };
}

// The rows in parts that share a legend entry, each with the look of its marks.
function colouredParts(narrow) {
  const field = fields[state.colour], shown = shownRows();
  if (!field) return [{ rows: shown, marker: { color: BLUE } }];
  if (field.groups) {
    // A group that is filtered out stays in the legend, where a click brings it back.
    const candidates = shownRows(state.colour);
    return field.groups.map((group, code) => {
      const within = (rows) => rows.filter((row) => field.groupOf[field.values[row]] === code);
      const rows = within(shown), symbol = isDeep() || many ? "circle" : SYMBOLS[group.marker];
      return {
        rows: rows.length ? rows : within(candidates), visible: rows.length ? true : "legendonly",
        name: plain(group.name), legendrank: code, marker: { color: group.color, symbol },
      };
    });
  }
  const rows = shown.filter((row) => field.values[row] !== null);
  const ends = range(field.values.filter((value) => value !== null)); // A filter changes no colour.
  const colorscale = field.scale?.map((color, at) => [at / (field.scale.length - 1), color]) ?? "Viridis";
  const color = rows.map((row) => field.values[row]);
  return [
    { rows: shown.filter((row) => field.values[row] === null), marker: { color: PALE } },
    { rows, marker: { color, colorscale, cmin: ends[0], cmax: ends[1], colorbar: colourBar(field, ends, narrow) } },
  ];
}

function hoverText(row) {
  const field = fields[state.colour], lines = [data.names[row]];
  if (field && cellText(field, row) !== lines[0]) lines.push(`${field.title}: ${cellText(field, row)}`);
  return lines.map(plain).join("<br>");
}

function rowTraces(narrow) {
  const deep = isDeep(), size = deep ? (many ? 2 : 4) : many ? 4 : narrow || everyRow.length > 400 ? 7 : 9;
  const trace = ({ rows, marker, ...rest }) => {
    const [x, y, z] = [state.x, state.y, state.z].map((index) => coordinate(index) && rows.map((row) => coordinate(index)[row]));
    return {
      type: deep ? "scatter3d" : many && webGL ? "scattergl" : "scatter", mode: "markers", x, y, ...(deep && { z }),
      customdata: rows, hovertext: rows.map(hoverText), hoverinfo: "text", showlegend: rest.name !== undefined,
      marker: { size, opacity: many ? 0.7 : 0.9, ...marker }, ...rest,
    };
  };
  // The largest part comes first, so that it does not bury the small ones.
  const parts = colouredParts(narrow).sort((a, b) => b.rows.length - a.rows.length);
  if (state.rings && fields[state.colour]?.kind !== "Verdict") {
    const marker = { symbol: "circle-open", color: RED, size: size + (many || deep ? 3 : 7), line: { width: many ? 0.7 : 1.5 } };
    parts.push({ rows: shownRows().filter(isUnusual), marker, hoverinfo: "skip" });
  }
  if (deep && state.row >= 0) parts.push({ rows: [state.row], marker: { symbol: "diamond", color: INK, size: 8 } });
  return parts.filter((part) => part.rows.length).map(trace);
}

// The longest arrows and that of the chosen variable, stretched to reach most rows.
function arrowTips() {
  const axes = [state.x, state.y, state.z].filter((index) => index >= 0);
  if (state.y < 0 || !(state.arrows || state.variable >= 0)) return [];
  const tips = variables.names.map((_, variable) => {
    const tip = axes.map((index) => variables.loadings[index][variable] * variables.stretch[index]);
    return { variable, tip, length: Math.hypot(...tip) };
  }).sort((a, b) => b.length - a.length);
  const distances = Float64Array.from(everyRow, (row) => Math.hypot(...axes.map((index) => data.scores[index][row]))).sort();
  const stretch = distances[Math.floor(0.97 * distances.length)] / (tips[0].length || 1);
  // The longest of very many would be one bundle, so each direction gives its own.
  const sectors = new Set();
  const isFirstOfSector = ({ tip }) => {
    const sector = (Math.round(Math.atan2(tip[1], tip[0]) * MOST_ARROWS / (2 * Math.PI)) + MOST_ARROWS) % MOST_ARROWS;
    return !sectors.has(sector) && sectors.add(sector);
  };
  const candidates = tips.length > 3 * MOST_ARROWS ? tips.filter((x) => x.length > 0.2 * tips[0].length).filter(isFirstOfSector) : tips.filter((x) => x.length > 0);
  const drawn = new Set(state.arrows ? candidates.slice(0, MOST_ARROWS) : []);
  return tips.filter((arrow) => drawn.has(arrow) || arrow.variable === state.variable)
    .map(({ variable, tip }) => ({ variable, tip: tip.map((x) => x * stretch), color: variable === state.variable ? RED : INK }));
}

// In the flat view these only make the axes reach the tips.
function arrowTraces() {
  return arrowTips().map(({ variable, tip, color }) => ({
    x: [0, tip[0]], y: [0, tip[1]], hoverinfo: "skip", showlegend: false,
    ...(isDeep() ? {
      type: "scatter3d", mode: "lines+text", z: [0, tip[2]], text: ["", plain(briefName(variable))],
      textfont: { color, size: 12 }, line: { color, width: 3 },
    } : { type: "scatter", mode: "markers", marker: { size: 30, opacity: 0 } }),
  }));
}

// Each name stands at its arrow's tip, or as many lines further out as it takes to be free.
function arrowNotes() {
  const [width, height] = [state.x, state.y].map((index) => range(coordinate(index))).map(([low, high]) => high - low);
  const pixels = Math.min((view.clientWidth - 130) / width, (view.clientHeight - 90) / height), taken = [];
  return arrowTips().flatMap(({ variable, tip: [x, y], color }) => {
    const text = briefName(variable), half = 3.4 * text.length + 3, step = y < 0 ? -16 : 16;
    const collides = (shift) => taken.some((other) => (
      Math.abs(other.x - x * pixels) < other.half + half && Math.abs(other.y - y * pixels - shift) < 15
    ));
    let yshift = 0.6 * step;
    while (collides(yshift)) yshift += step / 4;
    taken.push({ x: x * pixels, y: y * pixels + yshift, half });
    return [
      { x, y, ax: 0, ay: 0, axref: "x", ayref: "y", text: "", arrowhead: 2, arrowwidth: 1.2, arrowcolor: color },
      { x, y, yshift, text: plain(text), showarrow: false, font: { color, size: 12 }, bgcolor: "rgba(255,255,255,0.75)", borderpad: 0 },
    ];
  });
}

// Annotations lie above marks that WebGL draws, which traces do not.
function annotations() {
  const notes = arrowNotes();
  if (state.row < 0) return notes;
  const [x, y] = [state.x, state.y].map((index) => coordinate(index)[state.row]);
  const [low, high] = range(coordinate(state.x));
  return [...notes, {
    x, y, name: "chosen", text: plain(data.names[state.row].slice(0, 40)), ax: x > (low + high) / 2 ? -45 : 45, ay: -34,
    standoff: 4, arrowhead: 2, arrowwidth: 2, arrowcolor: INK, bgcolor: INK, font: { color: "white" }, borderpad: 3,
  }];
}
