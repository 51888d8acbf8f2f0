// The plot of the rows, and choosing a row in it by pointer or keyboard.
const view = byId("view");
const narrowScreen = matchMedia("(max-width: 50rem)"), touchScreen = matchMedia("(pointer: coarse)");
const FONT = { family: "system-ui, sans-serif", size: 13 };

function viewLayout(narrow) {
  const field = fields[state.colour];
  const axis = (index) => ({
    title: { text: data.axes[index] ?? "Row", standoff: 6 }, zerolinecolor: PALE, gridcolor: "#EEEEEE", automargin: true,
  });
  const layout = {
    margin: { l: 4, r: 4, t: 28, b: 4 }, font: FONT, hovermode: "closest",
    legend: {
      title: { text: field ? plain(field.title.slice(0, 40)) : "" }, itemsizing: "constant",
      ...(narrow && { ...BELOW, x: 0, xref: "container" }),
    },
    // The zoom and the camera last until the axes change. The legend follows the state alone.
    uirevision: [state.x, state.y, state.z].join(),
  };
  layout.legend.uirevision = JSON.stringify([state.colour, state.filters]);
  if (isDeep()) {
    const inSpace = (index) => ({ title: { text: componentName(index) } });
    const camera = { up: { x: 0, y: 1, z: 0 }, eye: { x: 0.9, y: 0.8, z: 2.1 } };
    const axes = { xaxis: inSpace(state.x), yaxis: inSpace(state.y), zaxis: inSpace(state.z) };
    return { ...layout, scene: { ...axes, camera, aspectmode: "data", dragmode: "orbit" } };
  }
  return {
    ...layout, xaxis: axis(state.x), yaxis: { ...axis(state.y), ...(state.y >= 0 && { scaleanchor: "x" }) },
    annotations: annotations(),
    // A finger must scroll the page, until the reader takes the zoom tool.
    dragmode: narrow || touchScreen.matches ? false : "zoom",
  };
}

function drawView() {
  const narrow = narrowScreen.matches, fresh = !view.on;
  const buttons = isDeep() ? ["resetCameraDefault3d"] : ["zoom2d", "pan2d", "resetScale2d"];
  const config = { responsive: true, displaylogo: false, showTips: false, modeBarButtons: [buttons] };
  Plotly.react(view, [...rowTraces(narrow), ...arrowTraces()], viewLayout(narrow), config);
  if (!fresh) return;
  // In 3-D, Plotly reports a click from within its own drawing, which must end first.
  view.on("plotly_click", ({ points }) => setTimeout(() => change({ row: points[0].customdata })));
  view.on("plotly_restyle", followLegend);
}

// A click in the legend is a filter like any other.
function followLegend() {
  const field = fields[state.colour];
  const visible = new Map(view.data.map((trace) => [trace.legendrank, trace.visible === true]));
  // A group that the other filters have emptied has no entry, and stays as it was.
  const before = state.filters[state.colour]?.levels;
  const levels = [...field.groupOf.keys()].filter((level) => visible.get(field.groupOf[level]) ?? before?.includes(level) ?? true);
  change({ filter: state.colour, filters: filtersWith(state.colour, { levels }) });
}

// The arrow keys step to the next row along either axis.
view.addEventListener("keydown", (event) => {
  if (event.key === "Escape") change({ row: -1 });
  const step = { ArrowRight: 1, ArrowUp: 1, ArrowLeft: -1, ArrowDown: -1 }[event.key];
  if (!step || event.altKey || event.metaKey || event.ctrlKey) return;
  event.preventDefault();
  const along = coordinate(/Left|Right/.test(event.key) ? state.x : state.y);
  const rows = shownRows().sort((a, b) => step * (along[a] - along[b]));
  const row = rows[rows.indexOf(state.row) + 1];
  if (row !== undefined) change({ row }, state.row >= 0);
});

watch(({ filter, component, row, ...rest }) => [rest, isDeep() && row, narrowScreen.matches], drawView);
watch(({ row }) => row, () => isDeep() || Plotly.relayout(view, { annotations: annotations() }));
