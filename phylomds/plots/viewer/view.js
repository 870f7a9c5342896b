// Which part of the tree a frame shows. Sizes are in CSS pixels.

const MARGIN = 10, FOOTER = 28;
const NAME_FONT = 13, LABEL_FONT = 10;
// The least heights of a row at which every name has room, and every support too.
const NAMED_ROW = 12, LABELLED_ROW = 20;
const TALLEST_ROW = 60, MOST_STRETCH = 1000;

class View {
  /** `nameWidth` is kept free for the names, on the right. */
  constructor(tree, width, height, nameWidth) {
    Object.assign(this, { tree, zoom: 1, top: 0, stretch: 1, left: 0 });
    this.resize(width, height, nameWidth);
  }

  resize(width, height, nameWidth) {
    Object.assign(this, { width, height });
    this.treeWidth = Math.max(1, width - nameWidth - 2 * MARGIN);
    this.treeHeight = Math.max(1, height - FOOTER - MARGIN);
    this.set({});
  }

  /** Change `zoom`, `stretch`, the `top` row or the `left` depth, as far as the tree fills the frame. */
  set({ zoom = this.zoom, stretch = this.stretch, top = this.top, left = this.left }) {
    this.zoom = clamp(zoom, 1, this.mostZoom);
    this.stretch = clamp(stretch, 1, MOST_STRETCH);
    this.top = clamp(top, 0, this.tree.size - this.rowsShown);
    this.left = clamp(left, 0, 1 - 1 / this.stretch);
  }

  get mostZoom() { return Math.max(2, TALLEST_ROW * this.tree.size / this.treeHeight); }
  get rowsShown() { return this.tree.size / this.zoom; }
  get rowHeight() { return this.treeHeight / this.rowsShown; }
  get depthWidth() { return this.treeWidth * this.stretch; }
  get right() { return MARGIN + this.treeWidth; }
  get bottom() { return MARGIN + this.treeHeight; }
  get firstRow() { return Math.ceil(this.top - 0.5); }
  get lastRow() { return Math.min(this.tree.size - 1, Math.floor(this.top + this.rowsShown - 0.5)); }

  x(depth) { return MARGIN + (depth - this.left) * this.depthWidth; }
  y(row) { return MARGIN + (row + 0.5 - this.top) * this.rowHeight; }
  rowAt(y) { return (y - MARGIN) / this.rowHeight + this.top - 0.5; }
  shows(row) { return this.firstRow <= row && row <= this.lastRow; }

  panBy(dx, dy) {
    this.set({ left: this.left - dx / this.depthWidth, top: this.top - dy / this.rowHeight });
  }

  /** What lies at the height `y` stays there. */
  zoomTo(zoom, y) {
    const row = this.rowAt(y);
    this.set({ zoom });
    this.set({ top: this.top + row - this.rowAt(y) });
  }

  /** What lies at `x` stays there. */
  stretchTo(stretch, x) {
    const depth = this.left + (x - MARGIN) / this.depthWidth;
    this.set({ stretch });
    this.set({ left: depth - (x - MARGIN) / this.depthWidth });
  }

  /** Put a clade in the middle: all of it, or a leaf among legible neighbours. */
  goTo(node) {
    const { size, firstRow, lastRow, depths } = this.tree;
    const legible = 1.1 * LABELLED_ROW * size / this.treeHeight;
    const leaves = lastRow[node] - firstRow[node] + 1;
    this.set({ zoom: leaves > 1 ? size / leaves : Math.max(legible, this.zoom) });
    this.set({ top: (firstRow[node] + lastRow[node] + 1 - this.rowsShown) / 2, left: depths[node] - 0.5 / this.stretch });
  }
}
