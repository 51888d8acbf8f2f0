// Draws the page from its state: at the start, after Back, and when the screen turns.
addEventListener("popstate", restore);
addEventListener("pageshow", ({ persisted }) => persisted && restore());
narrowScreen.addEventListener("change", redraw);
restore();
