// What the chosen component is made of: bars, or a curve along a spectrum.
const MOST_BARS = 20;
const makeup = byId("makeup");

function bars(loadings) {
  const heaviest = [...loadings.keys()].sort((a, b) => Math.abs(loadings[b]) - Math.abs(loadings[a])).slice(0, MOST_BARS);
  if (state.variable >= 0 && !heaviest.includes(state.variable)) heaviest.push(state.variable);
  // A few variables keep the table's order, which may mean something, as a bond's term does.
  const shown = heaviest.sort(loadings.length <= MOST_BARS ? (a, b) => a - b : (a, b) => loadings[b] - loadings[a]);
  const places = [...shown.keys()], x = shown.map((variable) => loadings[variable]);
  const color = shown.map((variable) => (variable === state.variable ? RED : BLUE));
  const cut = shown.length < variables.total ? ` (the ${MOST_BARS} largest of ${variables.total.toLocaleString("en")})` : "";
  return {
    traces: [{ type: "bar", orientation: "h", x, y: places, customdata: shown, marker: { color } }],
    height: 60 + 19 * shown.length,
    xaxis: { title: { text: `Loading on ${componentName(state.component)}${cut}` } },
    yaxis: { tickvals: places, ticktext: shown.map((variable) => `${plain(briefName(variable))} `), autorange: "reversed", showgrid: false, zeroline: false },
  };
}

function curve(loadings) {
  const shown = [...loadings.keys()].filter((variable) => variables.places[variable] !== null);
  const trace = (some, look) => ({
    type: "scatter", x: some.map((variable) => variables.places[variable]), y: some.map((variable) => loadings[variable]), customdata: some, ...look,
  });
  return {
    traces: [
      trace(shown, { mode: "lines", line: { color: BLUE, width: 1.5 } }),
      trace(shown.filter((variable) => variable === state.variable), { mode: "markers", marker: { color: RED, size: 9 } }),
    ],
    height: 280, xaxis: { title: { text: "Place in the spectrum" } }, yaxis: { title: { text: `Loading on ${componentName(state.component)}` } },
  };
}

watch(({ component, variable }) => [component, variable], () => {
  const loadings = variables.loadings[state.component], fresh = !makeup.on;
  const { traces, height, xaxis, yaxis } = (variables.places ? curve : bars)(loadings);
  for (const trace of traces) {
    trace.hoverinfo = "text";
    trace.hovertext = trace.customdata.map((variable) => `${plain(briefName(variable))}: ${numberText(loadings[variable], 3)}`);
  }
  const axis = { automargin: true, fixedrange: true, gridcolor: "#EEEEEE" };
  const layout = {
    margin: { l: 4, r: 8, t: 4, b: 4 }, font: { ...FONT, size: 11 }, showlegend: false, dragmode: false, hovermode: "closest",
    height, xaxis: { ...axis, ...xaxis }, yaxis: { ...axis, ...yaxis },
  };
  makeup.style.height = `${height}px`;
  Plotly.react(makeup, traces, layout, { responsive: true, displayModeBar: false });
  if (fresh) makeup.on("plotly_click", ({ points }) => change({ variable: points[0].customdata }));
});
