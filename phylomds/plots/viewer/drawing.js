// What a view shows, drawn by a pen: that of the canvas, or that of an SVG.

const INK = "#222222", GREY = "#666666", FAINT = "#dddddd", MARK = "#d55e00", SHADE = "#fdeccd";
const STRIP = 8;
const NO_MARKS = { matches: [], selected: -1 };

/** Draw a view, with its `marks`: the rows that match a search, and a selected node or -1. */
function draw(pen, view, marks = NO_MARKS) {
  const { tree } = view;
  if (marks.selected >= 0) {
    const half = Math.max(view.rowHeight, NAMED_ROW + 2) / 2;
    const top = Math.max(0, view.y(tree.firstRow[marks.selected]) - half);
    const bottom = Math.min(view.bottom + 4, view.y(tree.lastRow[marks.selected]) + half);
    if (top < bottom) pen.box(0, top, view.width, bottom - top, SHADE);
  }
  drawNames(pen, view, marks);
  drawBranches(pen, view);
  if (tree.groups.length) drawGroups(pen, view);
  if (marks.matches.length) drawMatches(pen, view, marks.matches);
  if (tree.span) drawScale(pen, view);
}

/** Clades out of view are passed over, and one that is thinner than the pen is a single line. */
function drawBranches(pen, view) {
  const { tree, right, bottom, rowHeight } = view;
  const { parents, rows, depths, labels, cladeEnd, firstRow, lastRow, forkTop, forkBottom, deepest } = tree;
  const above = view.rowAt(MARGIN), below = view.rowAt(bottom), fewestRows = pen.finest / rowHeight;
  for (let node = 0; node < parents.length; ) {
    if (lastRow[node] < above || firstRow[node] > below) {
      node = cladeEnd[node];
      continue;
    }
    const isLine = lastRow[node] - firstRow[node] < fewestRows;
    const start = Math.max(MARGIN, view.x(depths[Math.max(0, parents[node])]));
    const x = view.x(isLine ? deepest[node] : depths[node]), y = view.y(rows[node]);
    const isRowShown = above <= rows[node] && rows[node] <= below;
    if (isRowShown && start <= Math.min(x, right)) pen.horizontal(y, start, Math.min(x, right));
    if (!isLine && MARGIN <= x && x <= right) {
      const from = Math.max(forkTop[node], above), to = Math.min(forkBottom[node], below);
      if (from < to) pen.vertical(x, view.y(from), view.y(to));
      if (isRowShown && rowHeight >= LABELLED_ROW && labels[node]) pen.text(labels[node], x + 3, y, LABEL_FONT, GREY);
    }
    node = isLine ? cladeEnd[node] : node + 1;
  }
  pen.finishLines();
}

/** The rows in view whose names have room: the selected leaf, then matches, then an even sample. */
function namedRows(view, { matches, selected }) {
  const { tree, rowHeight, firstRow, lastRow } = view, named = [];
  if (rowHeight >= NAMED_ROW) return Array.from({ length: lastRow - firstRow + 1 }, (_, i) => firstRow + i);
  // A power of two keeps the same names in view while the tree moves.
  const gap = (NAMED_ROW + 2) / rowHeight, step = 2 ** Math.ceil(Math.log2(gap));
  const offer = row => {
    if (view.shows(row) && named.every(other => Math.abs(other - row) >= gap)) named.push(row);
  };
  if (selected >= 0 && isLeaf(tree, selected)) offer(tree.rows[selected]);
  for (let row = matchFrom(matches, firstRow); row <= lastRow; row = matchFrom(matches, row + gap)) offer(row);
  for (let row = Math.ceil(firstRow / step) * step; row <= lastRow; row += step) offer(row);
  return named;
}

/** The first of the sorted matches at or after a row, or Infinity. */
function matchFrom(matches, row) {
  let low = 0, high = matches.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (matches[middle] < row) low = middle + 1;
    else high = middle;
  }
  return matches[low] ?? Infinity;
}

/** A name stands at its tip if all have room; otherwise in a column, at the end of a faint line. */
function drawNames(pen, view, marks) {
  const { tree, right, rowHeight } = view, areAllNamed = rowHeight >= NAMED_ROW;
  const font = clamp(rowHeight - 1, NAMED_ROW - 1, NAME_FONT);
  for (const row of namedRows(view, marks)) {
    const tip = clamp(view.x(tree.depths[tree.leafAt[row]]), MARGIN, right), y = view.y(row);
    const x = (areAllNamed ? tip : right) + 4, isMatch = matchFrom(marks.matches, row) === row;
    if (!areAllNamed) pen.box(tip, y - 0.5, right - tip, 1, FAINT);
    const colour = isMatch ? MARK : tree.groups[tree.groupOfRow[row]]?.colour ?? INK;
    pen.text(tree.names[row], x, y, font, colour, { isBold: isMatch, room: view.width - x - STRIP - 2 });
  }
}

/** A strip of the groups' colours along the right edge, with a sample for each line of the pen. */
function drawGroups(pen, view) {
  const { tree, rowHeight } = view, step = Math.ceil(pen.finest / rowHeight);
  for (let row = view.firstRow; row <= view.lastRow; row += step) {
    const group = tree.groups[tree.groupOfRow[row]];
    if (group) pen.box(view.width - STRIP, view.y(row - 0.5), STRIP, step * rowHeight, group.colour);
  }
}

/** Ticks along the left edge show the matches, even those whose names have no room. */
function drawMatches(pen, view, matches) {
  const { lastRow } = view, step = Math.max(1, 2 / view.rowHeight);
  for (let row = matchFrom(matches, view.firstRow); row <= lastRow; row = matchFrom(matches, row + step)) {
    pen.box(0, view.y(row) - 1.5, MARGIN - 3, 3, MARK);
  }
}

function drawScale(pen, view) {
  const { span, unit } = view.tree, longest = span / view.stretch / 4;
  const power = 10 ** Math.floor(Math.log10(longest));
  const length = power * ([5, 2].find(step => step * power <= longest) ?? 1);
  const width = length / span * view.depthWidth, y = view.height - FOOTER / 2 + 2;
  pen.box(MARGIN, y - 1, width, 2, INK);
  const x = MARGIN + width + 6;
  pen.text(`${Number(length.toPrecision(1))} ${unit}`.trim(), x, y, NAMED_ROW, INK, { room: view.width - x });
}
