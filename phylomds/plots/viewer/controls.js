// The page's controls. They are always set from the view, so the two cannot disagree.

const element = id => document.getElementById(id);
const tree = indexedTree(JSON.parse(element("data").textContent));
const canvas = element("tree"), nameWidth = widthOfNames(tree.names);
canvas.style.setProperty("--tallest", `${Math.max(120, 32 * tree.size + MARGIN + FOOTER)}px`);
const view = new View(tree, ...frameSize());
const marks = { matches: [], selected: -1 };
let query = "", isFramePending = false, rememberTimer;

function frameSize() {
  return [canvas.clientWidth, canvas.clientHeight, Math.min(nameWidth, 0.5 * canvas.clientWidth)];
}

/** However many events come, there is one drawing for each frame of the screen. */
function refresh() {
  if (!isFramePending) requestAnimationFrame(showView);
  isFramePending = true;
  // Browsers limit how often the history may be written.
  clearTimeout(rememberTimer);
  rememberTimer = setTimeout(remember, 200);
}

function showView() {
  isFramePending = false;
  draw(new CanvasPen(canvas, view), view, marks);
  canvas.classList.toggle("zoomed", view.zoom > 1 || view.stretch > 1);
  element("zoom").value = 100 * Math.log(view.zoom) / Math.log(view.mostZoom);
  element("stretch").value = 100 * Math.log(view.stretch) / Math.log(MOST_STRETCH);
  element("previous").disabled = element("next").disabled = !marks.matches.length;
  setText("matches", matchesInWords());
  setText("status", viewInWords());
  setText("details", marks.selected < 0 ? "" : describe(tree, marks.selected));
}

/** A screen reader would repeat text that is written again. */
function setText(id, text) {
  if (element(id).textContent !== text) element(id).textContent = text;
}

function viewInWords() {
  const { firstRow, lastRow, rowHeight } = view;
  const part = lastRow - firstRow + 1 === tree.size
    ? "All taxa are in view."
    : `Taxa ${count(firstRow + 1)} to ${count(lastRow + 1)} of ${count(tree.size)} are in view.`;
  const hidden = [rowHeight < NAMED_ROW && "every name", tree.hasLabels && rowHeight < LABELLED_ROW && "the grey numbers"].filter(Boolean);
  return hidden.length ? `${part} Zoom in to see ${hidden.join(" and ")}.` : part;
}

/** Which of the matches is selected, or -1. */
function currentMatch() {
  return marks.selected >= 0 && isLeaf(tree, marks.selected) ? marks.matches.indexOf(tree.rows[marks.selected]) : -1;
}

function matchesInWords() {
  const total = marks.matches.length, place = currentMatch();
  if (!total) return query.trim() && "no match";
  return place < 0 ? `${count(total)} found` : `${count(place + 1)} of ${count(total)}`;
}

function search(text) {
  query = text;
  marks.matches = rowsMatching(tree, text);
  marks.selected = -1;
}

function goToMatch(step) {
  const { matches } = marks, place = currentMatch();
  if (matches.length) {
    const next = place < 0 ? Math.min(0, step) : (place + step) % matches.length;
    view.goTo(marks.selected = tree.leafAt[matches.at(next)]);
  }
  refresh();
}

/** The point that the sliders and keys hold still: the selected node, if it is in view. */
function anchor() {
  const { selected } = marks;
  if (selected < 0 || !view.shows(tree.rows[selected])) return { x: MARGIN, y: MARGIN + view.treeHeight / 2 };
  return { x: clamp(view.x(tree.depths[selected]), MARGIN, view.right), y: view.y(tree.rows[selected]) };
}

/** The node whose branch or name is at a point, or -1. */
function nodeAt(x, y) {
  let nearest = -1, least = NAMED_ROW;
  const offer = (node, distance) => {
    if (distance < least) [nearest, least] = [node, distance];
  };
  if (x <= view.right) {
    tree.parents.forEach((parent, node) => {
      const along = clamp(x, view.x(tree.depths[Math.max(0, parent)]), view.x(tree.depths[node]));
      offer(node, Math.hypot(x - along, y - view.y(tree.rows[node])));
    });
  }
  for (const row of namedRows(view, marks)) {
    const start = view.rowHeight < NAMED_ROW ? view.right : Math.min(view.right, view.x(tree.depths[tree.leafAt[row]]));
    if (x > start) offer(tree.leafAt[row], Math.abs(y - view.y(row)));
  }
  return nearest;
}

function remember() {
  const { zoom, stretch, top, left } = view;
  history.replaceState({ zoom, stretch, top, left, query, selected: marks.selected }, "");
}

/** Come back to the view that was left. The file may have been written anew since then. */
function recall(state) {
  view.set(state);
  search(element("search").value = state.query);
  if (state.selected < tree.parents.length) marks.selected = state.selected;
}

function save(text, suffix, type) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type }));
  link.download = `${tree.fileStem}.${suffix}`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

function on(id, event, action) {
  element(id).addEventListener(event, happened => {
    action(happened);
    refresh();
  });
}

on("search", "input", ({ target }) => {
  search(target.value);
  goToMatch(1);
});
on("search", "keydown", ({ key, shiftKey }) => key === "Enter" && goToMatch(shiftKey ? -1 : 1));
on("next", "click", () => goToMatch(1));
on("previous", "click", () => goToMatch(-1));
on("zoom", "input", ({ target }) => view.zoomTo(view.mostZoom ** (target.value / 100), anchor().y));
on("stretch", "input", ({ target }) => view.stretchTo(MOST_STRETCH ** (target.value / 100), anchor().x));
on("whole", "click", () => view.set({ zoom: 1, stretch: 1 }));
on("newick", "click", () => save(tree.newick, "nwk", "application/octet-stream"));
on("svg", "click", () => save(wholeSvg(tree, nameWidth), "svg", "image/svg+xml"));

followGestures(canvas, view, {
  moved: refresh,
  zoomBy: factor => view.zoomTo(view.zoom * factor, anchor().y),
  picked(x, y) {
    marks.selected = nodeAt(x, y);
    refresh();
  },
  opened() {
    if (marks.selected >= 0) view.goTo(marks.selected);
    refresh();
  },
});

new ResizeObserver(() => {
  // It has no size while the page is printed.
  if (canvas.clientWidth) view.resize(...frameSize());
  refresh();
}).observe(canvas);
addEventListener("beforeprint", () => element("printed").innerHTML ||= printedSheets(tree, nameWidth));

for (const { name, colour } of tree.groups) {
  const entry = document.createElement("li"), swatch = document.createElement("span");
  swatch.textContent = "■";
  swatch.style.color = colour;
  entry.append(swatch, name);
  element("legend").append(entry);
}
if (history.state) recall(history.state);
showView();
