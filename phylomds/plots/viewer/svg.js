// The tree as SVG, to save and to print.

const SVG_TREE_WIDTH = 520, SHEET_HEIGHT = 1100, PRINT_SCALE = 0.78;
// A larger tree is printed on one sheet only.
const MOST_PRINTED_NAMES = 5000;

class SvgPen {
  finest = 0.5;
  #parts = [];
  #path = [];

  horizontal(y, from, to) {
    this.#path.push(`M${short(from)} ${short(y)}H${short(to)}`);
  }

  vertical(x, from, to) {
    this.#path.push(`M${short(x)} ${short(from)}V${short(to)}`);
  }

  /** In several paths, since XML readers refuse a very long attribute. */
  finishLines() {
    while (this.#path.length) {
      this.#parts.push(`<path d="${this.#path.splice(-5000).join("")}" fill="none" stroke="${INK}" stroke-linecap="square"/>`);
    }
  }

  box(x, y, width, height, colour) {
    this.#parts.push(`<rect x="${short(x)}" y="${short(y)}" width="${short(width)}" height="${short(height)}" fill="${colour}"/>`);
  }

  text(text, x, y, size, colour) {
    this.#parts.push(`<text x="${short(x)}" y="${short(y + 0.35 * size)}" font-size="${short(size)}" fill="${colour}">${xmlText(text)}</text>`);
  }

  picture(width, height, scale) {
    const size = `width="${short(width * scale)}" height="${short(height * scale)}" viewBox="0 0 ${short(width)} ${short(height)}"`;
    return `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="sans-serif">\n${this.#parts.join("\n")}\n</svg>\n`;
  }
}

function short(number) {
  return Math.round(number * 100) / 100;
}

/** XML has no way to write most control characters, so those become U+FFFD. */
function xmlText(text) {
  return text
    .replace(/[^\t\n\r\u0020-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu, "\ufffd")
    .replace(/[<>&]/g, letter => `&#${letter.charCodeAt(0)};`);
}

/** The height of a row at which all text is drawn. */
function fullRow(tree) {
  return tree.hasLabels ? LABELLED_ROW + 1 : NAME_FONT + 2;
}

/** A view of `rows` rows from `top` on, with room for the whole of every name. */
function paperView(tree, nameWidth, top, rows, height = rows * fullRow(tree)) {
  const view = new View(tree, SVG_TREE_WIDTH + nameWidth + 2 * MARGIN, height + MARGIN + FOOTER, nameWidth);
  view.set({ zoom: tree.size / rows, top });
  return view;
}

function svgOf(view, scale, legend = []) {
  const pen = new SvgPen(), line = NAME_FONT + 5;
  draw(pen, view);
  legend.forEach(({ name, colour }, place) => {
    const y = view.height + (place + 0.5) * line;
    pen.box(MARGIN, y - STRIP / 2, STRIP, STRIP, colour);
    pen.text(name, MARGIN + 2 * STRIP, y, NAME_FONT, INK);
  });
  return pen.picture(view.width, view.height + legend.length * line, scale);
}

/** The whole tree, with every name and support. */
function wholeSvg(tree, nameWidth) {
  return svgOf(paperView(tree, nameWidth, 0, tree.size), 1, tree.groups);
}

/** Markup for the printer: the whole tree on one sheet, and then in parts with every name. */
function printedSheets(tree, nameWidth) {
  const rows = Math.floor(SHEET_HEIGHT / fullRow(tree));
  const sheet = (...part) => svgOf(paperView(tree, nameWidth, ...part), PRINT_SCALE);
  if (tree.size <= rows) return sheet(0, tree.size);
  // The first sheet also holds the heading and the caption.
  const overview = sheet(0, tree.size, 0.75 * SHEET_HEIGHT);
  if (tree.size > MOST_PRINTED_NAMES) {
    return `<p>This is the whole tree, with a sample of its names. The saved SVG has them all.</p>${overview}`;
  }
  const sheets = ["<p>This is the whole tree. The next sheets show it in parts, with every name.</p>", overview];
  for (let top = 0; top < tree.size; top += rows) {
    sheets.push(sheet(top, Math.min(rows, tree.size - top)));
  }
  return sheets.join("");
}
