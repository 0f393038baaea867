// Lays out and paints a view. The canvas is only as tall as the window, since browsers cap a canvas's size.

/**
 * @typedef {object} Strip Adjacent children that are too narrow to draw. A gap would pass for the parent's own weight.
 * @property {Box} parent
 * @property {number} count
 * @property {number} offset
 * @property {number} weight
 * @property {number} from
 * @property {number} to
 */
/** @typedef {{ink: string, plain: string, match: string}} Palette */

const ROW = 18;
const NARROWEST = 1;
const LIGHT_HUES = [24, 44, 6, 96, 158, 188, 212, 34];
const DARK_HUES = [16, 214, 352, 146, 168, 190, 234, 202]; // Dark yellows look like mud.

/** @param {boolean} dark @returns {Palette} */
function palette(dark) {
  return dark ? { ink: "#f2f4f7", plain: "#363e49", match: "#b81fc7" } : { ink: "#1c2128", plain: "#dde1e6", match: "#ee8cf8" };
}

/** @param {string} text */
function hash(text) {
  let sum = 0;
  for (let i = 0; i < text.length; i++) sum = (sum * 31 + text.charCodeAt(i)) % 65521;
  return sum;
}

/** One hue for a library, and a shade for each of its frames. @param {string} name @param {boolean} dark */
function packageColour(name, dark) {
  const hue = hash(name.split(".").slice(0, -2).slice(0, 4).join(".")) % LIGHT_HUES.length, shade = hash(name) % 10;
  return dark ? `hsl(${DARK_HUES[hue]} 48% ${28 + shade * 0.7}%)` : `hsl(${LIGHT_HUES[hue]} ${LIGHT_HUES[hue] < 90 ? 88 : 56}% ${72 + shade}%)`;
}

/** @param {number} share @param {number} baseline @param {boolean} dark */
function changeColour(share, baseline, dark) {
  const change = Math.abs(share - baseline) / Math.max(share, baseline);
  const saturation = Math.round((dark ? 72 : 88) * Math.sqrt(change));
  return `hsl(${share < baseline ? 214 : 6} ${saturation}% ${Math.round(dark ? 23 + 18 * change : 89 - 22 * change)}%)`;
}

/** Drops the package, then the class, then the method's end. @param {string} name @param {number} room */
function fit(name, room) {
  if (name.length <= room) return name;
  // The dots in "work (app.py:12)" or "Run(System.String)" divide no packages.
  const parts = name.replace(/([^. ]) ?\(.*/, "$1").split("."), short = parts.slice(-2).join(".");
  if (short.length <= room) return short;
  const method = parts[parts.length - 1], spare = room - method.length - 2;
  if (spare >= 4) return `${short.slice(0, spare)}….${method}`;
  return method.length <= room ? method : `${method.slice(0, room - 1)}…`;
}

/** @param {{x: number, width: number}} place @param {number} x */
function covers(place, x) {
  return x >= place.x && x < place.x + place.width;
}

class Flame {
  /** @param {HTMLElement} scroller @param {HTMLElement} sheet @param {HTMLCanvasElement} canvas @param {View} view */
  constructor(scroller, sheet, canvas, view) {
    this.scroller = scroller;
    this.sheet = sheet;
    this.canvas = canvas;
    this.view = view;
    this.zoomed = view.root;
    /** The boxes that are wide enough to draw, by depth and then from the left. @type {Box[][]} */
    this.rows = [];
    /** By depth. @type {Strip[][]} */
    this.strips = [];
    this.width = 0;
    this.scale = 0;
  }

  layOut() {
    this.width = this.sheet.clientWidth;
    this.scale = this.width / this.zoomed.weight;
    this.rows = this.zoomed.weight ? lineage(this.zoomed).map((box) => [box]) : [];
    this.strips = this.rows.map(() => []);
    for (let row = this.rows.at(-1); row?.length; ) {
      /** @type {Box[]} */
      const boxes = [];
      /** @type {Strip[]} */
      const strips = [];
      for (const parent of row) {
        let strip = null;
        for (const child of this.view.children(parent)) {
          if (child.weight * this.scale >= NARROWEST) {
            boxes.push(child);
            strip = null;
          } else if (child.weight) {
            if (!strip) strips.push((strip = { parent, count: 0, offset: child.offset, weight: 0, from: child.from, to: 0 }));
            strip.count++;
            strip.weight += child.weight;
            strip.to = child.to;
          }
        }
      }
      this.rows.push((row = boxes));
      this.strips.push(strips);
    }
    this.sheet.style.height = `${Math.max(this.rows.length * ROW, this.scroller.clientHeight)}px`;
  }

  /** @param {{offset: number, weight: number}} part below the zoomed box */
  span({ offset, weight }) {
    return { x: (offset - this.zoomed.offset) * this.scale, width: weight * this.scale };
  }

  /** @param {Box} box */
  place(box) {
    return box.depth <= this.zoomed.depth ? { x: 0, width: this.width } : this.span(box);
  }

  /** @param {number} y in the canvas */
  depthAt(y) {
    return Math.floor((y + this.scroller.scrollTop) / ROW);
  }

  /** @param {number} x @param {number} y in the canvas */
  boxAt(x, y) {
    return this.rows[this.depthAt(y)]?.find((box) => covers(this.place(box), x));
  }

  /** @param {number} x @param {number} y in the canvas */
  stripAt(x, y) {
    return this.strips[this.depthAt(y)]?.find((strip) => covers(this.span(strip), x));
  }

  /** Scrolls until a box and some rows below it show. @param {Box} box @param {number} below */
  reveal(box, below) {
    const { scrollTop, clientHeight } = this.scroller, y = box.depth * ROW;
    this.scroller.scrollTop = Math.min(y - 2 * ROW, Math.max(scrollTop, y + (below + 1) * ROW - clientHeight));
  }

  /**
   * @param {(box: Box) => {name: string, fill: string}} look @param {Palette} colours
   * @param {Box | undefined} selected @param {Search | null} found
   */
  paint(look, { ink, plain, match }, selected, found) {
    const { scrollTop, clientHeight } = this.scroller, pen = this.canvas.getContext("2d");
    if (!pen) return;
    this.canvas.width = Math.round(this.width * devicePixelRatio);
    this.canvas.height = Math.round(clientHeight * devicePixelRatio);
    this.canvas.style.height = `${clientHeight}px`;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.translate(0, -Math.round(scrollTop));
    pen.font = '11px ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace';
    const character = pen.measureText("m").width;
    const first = Math.max(0, this.depthAt(0)), end = this.depthAt(clientHeight) + 1;
    for (const strip of this.strips.slice(first, end).flat()) {
      const { x, width } = this.span(strip), y = (strip.parent.depth + 1) * ROW;
      pen.fillStyle = plain;
      pen.fillRect(x, y, width, ROW - 1);
      const matched = found?.hiddenIn(this.view, strip);
      pen.fillStyle = match;
      if (matched) pen.fillRect(x, y, Math.max(matched * this.scale, NARROWEST), ROW - 1);
    }
    for (const row of this.rows.slice(first, end)) {
      for (const box of row) {
        const { x, width } = this.place(box), y = box.depth * ROW, { name, fill } = look(box);
        pen.globalAlpha = box.depth < this.zoomed.depth ? 0.55 : 1;
        pen.fillStyle = fill;
        pen.fillRect(x, y, width > 3 ? width - 1 : width, ROW - 1);
        const room = Math.floor((width - 8) / character);
        if (room < Math.min(name.length, 5)) continue;
        pen.fillStyle = ink;
        pen.fillText(fit(name, room), x + 4, y + 12.5, width - 8);
      }
    }
    if (selected) {
      const { x, width } = this.place(selected);
      pen.globalAlpha = 1;
      pen.strokeStyle = ink;
      pen.lineWidth = 1.5;
      pen.strokeRect(x + 0.75, selected.depth * ROW + 0.75, Math.max(width - 2.5, 0.5), ROW - 2.5);
    }
  }
}
