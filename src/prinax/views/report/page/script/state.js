// All that the reader has chosen. Each change is an entry in the browser's history, and everything
// on the page is drawn from it, so the menus and the plot cannot disagree.
let state = {
  x: 0, y: data.axes.length > 1 ? 1 : -1, z: -1, colour: data.coloured ? 0 : -1,
  arrows: false, rings: true, row: -1, variable: -1, component: 0,
  filter: -1, // the field whose filter the menus show
  filters: {}, // by field: the `levels` to show, or the `low` and `high` ends
};
const watchers = [];

// Calls `draw` whenever what `read` takes from the state has changed.
function watch(read, draw) {
  watchers.push({ read, draw, last: undefined });
}

function redraw() {
  for (const watcher of watchers) {
    const now = JSON.stringify(watcher.read(state));
    if (now === watcher.last) continue;
    watcher.last = now;
    watcher.draw();
  }
}

// A `passing` change, such as a step with an arrow key, is not worth an entry of its own.
function change(changes, passing = false) {
  const next = { ...state, ...changes };
  if (JSON.stringify(next) === JSON.stringify(state)) return;
  state = next;
  history[passing ? "replaceState" : "pushState"]({ signature, state }, "");
  redraw();
}

// A report that was written again under the same name may have other rows and columns.
const signature = [data.names.length, data.axes.length, fields.length, variables.names.length].join();

// A link within the page makes an entry without a state, which then takes the present one.
function restore() {
  if (history.state?.signature === signature) state = history.state.state;
  else history.replaceState({ signature, state }, "");
  for (const watcher of watchers) watcher.last = undefined;
  redraw();
}
