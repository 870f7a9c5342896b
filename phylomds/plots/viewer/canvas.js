// The pen for the screen. It joins lines that fall on the same pixels, so that even a huge
// star or ladder, which has no thin clades to pass over, takes few strokes.

function fontOf(size, isBold) {
  return `${isBold ? "bold " : ""}${size}px sans-serif`;
}

/** The room that the names need. Only the longest are measured. */
function widthOfNames(names) {
  const context = document.createElement("canvas").getContext("2d");
  context.font = fontOf(NAME_FONT, true);
  const longest = [...names].sort((one, other) => other.length - one.length).slice(0, 500);
  return STRIP + Math.max(...longest.map(name => context.measureText(name).width));
}

/** For each row or column of pixels, one stretch that grows until a line does not touch it. */
class Runs {
  constructor(lanes, paint) {
    this.starts = new Int32Array(lanes).fill(-1);
    this.ends = new Int32Array(lanes).fill(-1);
    this.paint = paint;
  }

  add(lane, start, end) {
    const { starts, ends } = this;
    if (ends[lane] >= 0 && start <= ends[lane] + 1 && end >= starts[lane] - 1) {
      starts[lane] = Math.min(starts[lane], start);
      ends[lane] = Math.max(ends[lane], end);
    } else {
      this.finish(lane);
      starts[lane] = start;
      ends[lane] = end;
    }
  }

  finish(lane) {
    if (this.ends[lane] >= 0) this.paint(lane, this.starts[lane], this.ends[lane] - this.starts[lane]);
  }

  finishAll() {
    for (let lane = 0; lane < this.ends.length; lane++) this.finish(lane);
  }
}

class CanvasPen {
  /** Clear the canvas for one frame of a view. */
  constructor(canvas, view) {
    const ratio = this.ratio = devicePixelRatio, context = this.context = canvas.getContext("2d");
    const width = Math.round(view.width * ratio), height = Math.round(view.height * ratio);
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    context.clearRect(0, 0, width, height);
    Object.assign(context, { textBaseline: "middle", fillStyle: INK });
    this.finest = 1 / ratio;
    const weight = view.rowHeight < 3 ? 1 : Math.max(1, Math.round(ratio));
    const line = (x, y, dx, dy) => context.fillRect(x, y, dx + weight, dy + weight);
    this.rows = new Runs(height + 1, (y, x, length) => line(x, y, length, 0));
    this.columns = new Runs(width + 1, (x, y, length) => line(x, y, 0, length));
  }

  pixel(position) {
    return Math.floor(position * this.ratio);
  }

  horizontal(y, from, to) {
    this.rows.add(this.pixel(y), this.pixel(from), this.pixel(to));
  }

  vertical(x, from, to) {
    this.columns.add(this.pixel(x), this.pixel(from), this.pixel(to));
  }

  finishLines() {
    this.rows.finishAll();
    this.columns.finishAll();
  }

  box(x, y, width, height, colour) {
    const left = this.pixel(x), top = this.pixel(y);
    this.inColour(colour, () => this.context.fillRect(left, top, this.pixel(x + width) - left, this.pixel(y + height) - top));
  }

  /** Text that is wider than its `room` loses its middle, since names often differ at their ends. */
  text(text, x, y, size, colour, { isBold = false, room = Infinity } = {}) {
    const { context, ratio } = this;
    context.font = fontOf(size * ratio, isBold);
    const excess = shown => context.measureText(shown).width / (room * ratio);
    let shown = text;
    if (excess(text) > 1) {
      const letters = [...text];
      for (let half = Math.floor(letters.length / excess(text) / 2); half > 0 && excess(shown) > 1; half--) {
        shown = `${letters.slice(0, half).join("")}…${letters.slice(-half).join("")}`;
      }
    }
    this.inColour(colour, () => context.fillText(shown, x * ratio, y * ratio));
  }

  /** Lines are painted at any time, so the colour always returns to theirs. */
  inColour(colour, paint) {
    this.context.fillStyle = colour;
    paint();
    this.context.fillStyle = INK;
  }
}
