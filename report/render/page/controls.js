// Ties the toolbar, the pointer and the keyboard to the graph. Names reach the document only as text nodes.

/** @template {HTMLElement} T @param {string} id @param {new () => T} type @returns {T} */
function element(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no #${id}`);
  return found;
}

/** @param {string} id @param {string} text */
function say(id, text) {
  element(id, HTMLElement).textContent = text;
}

/** @param {string} id */
function pressed(id) {
  return document.getElementById(id)?.getAttribute("aria-pressed") === "true";
}

/** @param {string} query text in any case, or a regular expression between slashes @returns {(name: string) => boolean} */
function matcher(query) {
  if (/^\/.+\/$/.test(query)) {
    const pattern = new RegExp(query.slice(1, -1));
    return (name) => pattern.test(name);
  }
  const lower = query.toLowerCase();
  return (name) => name.toLowerCase().includes(lower);
}

class Page {
  /** @param {Data} data */
  constructor(data) {
    this.data = data;
    this.differential = data.sides.length > 1;
    this.scroller = element("scroller", HTMLElement);
    this.query = element("search", HTMLInputElement);
    this.tip = element("tip", HTMLElement);
    this.choosers = data.sides.map((sources, side) => {
      const chooser = element(side ? "baseline" : "source", HTMLSelectElement);
      if (sources.length !== 1) chooser.add(new Option(`All ${wholes.format(sources.length)} sources`, "all"));
      sources.forEach((s, i) => chooser.add(new Option(`${s.name} (${amount(data.unit, s.total)})`, String(i))));
      chooser.onchange = () => this.rebuild();
      return chooser;
    });
    /** The frames that the search matches. @type {Uint8Array | null} */
    this.marked = null;
    /** @type {Box | undefined} */
    this.selected = undefined;
    /** Fills by frame, for the present theme. @type {Map<number, string>} */
    this.fills = new Map();
    this.flame = new Flame(this.scroller, element("sheet", HTMLElement), element("canvas", HTMLCanvasElement), this.newView());
    this.listen();
    this.show(this.flame.view);
    this.scroller.focus();
  }

  listen() {
    const { flame, scroller } = this, system = matchMedia("(prefers-color-scheme: dark)");
    /** @param {string} id @param {() => void} apply */
    const toggle = (id, apply) => document.getElementById(id)?.addEventListener("click", () => {
      element(id, HTMLElement).setAttribute("aria-pressed", String(!pressed(id)));
      apply();
    });
    toggle("reverse", () => this.rebuild());
    toggle("swap", () => this.rebuild());
    toggle("theme", () => this.setTheme(pressed("theme")));
    system.onchange = () => this.setTheme(system.matches);
    this.setTheme(system.matches);
    element("reset", HTMLElement).onclick = () => this.zoom(flame.view.root);
    this.query.oninput = () => this.search();
    flame.canvas.onmousemove = (event) => this.hover(event);
    flame.canvas.onmouseleave = () => (this.tip.hidden = true);
    flame.canvas.onclick = (event) => {
      const box = flame.boxAt(event.offsetX, event.offsetY);
      if (box) this.zoom(box);
    };
    scroller.onscroll = () => {
      this.tip.hidden = true;
      this.paint();
    };
    new ResizeObserver(() => {
      flame.layOut();
      this.paint();
    }).observe(scroller);
    document.onkeydown = (event) => {
      if (!event.ctrlKey && !event.metaKey && !event.altKey && this.key(event)) event.preventDefault();
    };
  }

  /** @param {boolean} dark */
  setTheme(dark) {
    element("theme", HTMLElement).setAttribute("aria-pressed", String(dark));
    document.documentElement.classList.toggle("dark", dark);
    this.fills.clear();
    this.paint();
  }

  newView() {
    const sides = this.choosers.map(({ value }, i) => (value === "all" ? this.data.sides[i] : [this.data.sides[i][Number(value)]]));
    if (pressed("swap")) sides.reverse();
    return new View(this.data, sides[0], sides[1] ?? [], pressed("reverse"));
  }

  rebuild() {
    this.show(this.newView());
  }

  /** Keeps the zoom where it can, so that one method can be followed from source to source. @param {View} view */
  show(view) {
    const { flame, data } = this, { weight, other } = view.root, swapped = pressed("swap");
    const zoomed = view.reversed === flame.view.reversed ? view.find(flame.zoomed) : view.root;
    flame.view = view;
    const totals = (swapped ? [other, weight] : [weight, other]).map((total) => amount(data.unit, total));
    say("summary", `${data.event} · ${totals[0]}${this.differential ? ` · baseline ${totals[1]}` : ""}`);
    say("message", "No stacks.");
    element("message", HTMLElement).hidden = weight > 0;
    if (this.differential) {
      const undrawn = view.undrawn(), side = swapped ? "profile" : "baseline";
      const hint = `is in stacks that only it has: turn ${swapped ? "off" : "on"} Baseline widths to see them.`;
      say("undrawn", undrawn ? `${percent(undrawn / other)} of the ${side} ${hint}` : "");
    }
    this.countMatches();
    this.zoom(zoomed);
  }

  /** @param {Box} box */
  zoom(box) {
    this.flame.zoomed = box;
    this.flame.layOut();
    this.flame.reveal(box, 20);
    element("reset", HTMLButtonElement).disabled = !box.parent;
    this.tip.hidden = true;
    this.select(box.parent ? box : undefined);
  }

  /** @param {Box | undefined} box */
  select(box) {
    this.selected = box;
    say("status", box ? this.describe(box).join(" · ") : "");
    this.paint();
  }

  /** @param {Box} box */
  name(box) {
    return box.parent ? this.data.names[box.frame] : "all";
  }

  /** The profile's part, then the baseline's, whichever gives the widths. @param {{weight: number, other: number}} part */
  sides({ weight, other }) {
    const { root } = this.flame.view;
    const both = [{ weight, share: weight / (root.weight || 1) }, { weight: other, share: other / (root.other || 1) }];
    return this.differential && pressed("swap") ? both.reverse() : both;
  }

  /** @param {Box} box @returns {string[]} */
  describe(box) {
    const { view } = this.flame, [profile, baseline] = this.sides(box);
    /** @param {{weight: number, share: number}} part */
    const words = (part) => `${amount(this.data.unit, part.weight)} (${percent(part.share)})`;
    if (this.differential) {
      const points = 100 * (profile.share - baseline.share);
      const change = `Change: ${points > 0 ? "+" : ""}${points.toFixed(2)} points`;
      return [this.name(box), `Profile: ${words(profile)}`, `Baseline: ${words(baseline)}`, change];
    }
    const lines = [this.name(box), `${view.reversed && box.depth === 1 ? "Self" : "Total"}: ${words(profile)}`];
    if (!view.reversed) lines.push(`Self: ${words(this.sides({ weight: view.self[box.node], other: 0 })[0])}`);
    return lines;
  }

  /** @param {MouseEvent} event */
  hover(event) {
    const { tip, flame } = this, box = flame.boxAt(event.offsetX, event.offsetY);
    flame.canvas.style.cursor = box ? "pointer" : "";
    tip.hidden = !box;
    if (!box) return;
    tip.textContent = this.describe(box).join("\n");
    const below = event.clientY + 18, { offsetWidth, offsetHeight } = tip;
    tip.style.left = `${Math.max(8, Math.min(event.clientX + 12, innerWidth - offsetWidth - 8))}px`;
    tip.style.top = `${below + offsetHeight < innerHeight ? below : event.clientY - offsetHeight - 8}px`;
  }

  search() {
    this.marked = null;
    try {
      if (this.query.value) {
        const matches = matcher(this.query.value);
        this.marked = Uint8Array.from(this.data.names, (name) => Number(matches(name)));
      }
      say("matched", "");
    } catch {
      say("matched", "Not a valid regexp");
    }
    this.countMatches();
    this.paint();
  }

  countMatches() {
    if (!this.marked) return;
    const [profile, baseline] = this.sides(this.flame.view.matched(this.marked));
    say("matched", `${percent(profile.share)} matched${this.differential ? `, baseline ${percent(baseline.share)}` : ""}`);
  }

  /** @param {1 | -1} step */
  nextMatch(step) {
    const matches = this.flame.rows.flat().filter((box) => this.marked?.[box.frame]);
    const at = this.selected ? matches.indexOf(this.selected) : -1;
    this.move(matches.at(at < 0 ? Math.min(step, 0) : (at + step) % matches.length));
  }

  /** @param {Box | null | undefined} box */
  move(box) {
    if (!box) return;
    this.scroller.focus();
    this.flame.reveal(box, 2);
    this.select(box);
  }

  /** @param {KeyboardEvent} event @returns {boolean} whether the key was used */
  key({ key, target, shiftKey }) {
    const { flame } = this;
    if (target instanceof HTMLSelectElement) return false;
    if (key === "Escape") {
      if (target !== this.query && flame.zoomed.parent) this.zoom(flame.view.root);
      else {
        this.query.value = "";
        this.search();
      }
      this.scroller.focus();
      return true;
    }
    if (target === this.query) {
      if (key === "Enter") this.nextMatch(1);
      return key === "Enter";
    }
    const box = this.selected ?? flame.zoomed, row = flame.rows[box.depth] ?? [];
    switch (key.toLowerCase()) {
      case "/": this.query.focus(); this.query.select(); break;
      case "n": this.nextMatch(shiftKey ? -1 : 1); break;
      case "r": element("reverse", HTMLElement).click(); break;
      case "t": element("theme", HTMLElement).click(); break;
      case "b": document.getElementById("swap")?.click(); break;
      case "arrowup": this.move(box.parent); break;
      case "arrowleft": this.move(row[row.indexOf(box) - 1]); break;
      case "arrowright": this.move(row[row.indexOf(box) + 1]); break;
      case "arrowdown":
        this.move(flame.rows[box.depth + 1]?.filter((c) => c.parent === box).sort((a, b) => b.weight - a.weight)[0]);
        break;
      case "enter":
        if (target !== this.scroller) return false;
        this.zoom(box);
        break;
      default: return false;
    }
    return true;
  }

  paint() {
    const dark = pressed("theme");
    this.flame.paint((box) => ({ name: this.name(box), fill: this.fill(box, dark) }), dark ? "#f2f4f7" : "#1c2128", this.selected);
  }

  /** @param {Box} box @param {boolean} dark */
  fill(box, dark) {
    if (this.marked?.[box.frame]) return dark ? "#a21caf" : "#ee8cf8";
    if (this.differential) {
      const [profile, baseline] = this.sides(box);
      return changeColour(profile.share, baseline.share, dark);
    }
    if (!box.parent) return dark ? "#363e49" : "#dde1e6";
    let fill = this.fills.get(box.frame);
    if (!fill) this.fills.set(box.frame, (fill = packageColour(this.name(box), dark)));
    return fill;
  }
}

readData(element("data", HTMLElement).textContent ?? "")
  .then((data) => new Page(data))
  .catch((error) => {
    say("message", `This browser cannot show the graph: ${error}`);
    element("message", HTMLElement).hidden = false;
  })
  .finally(() => document.body.classList.add("ready"));
