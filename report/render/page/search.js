// Finds frames by name, and weighs the stacks that hold them.

/** @param {string} query text in any case, or a regular expression between slashes @returns {(name: string) => boolean} */
function matcher(query) {
  if (/^\/.+\/$/.test(query)) {
    const pattern = new RegExp(query.slice(1, -1));
    return (name) => pattern.test(name);
  }
  const lower = query.toLowerCase();
  return (name) => name.toLowerCase().includes(lower);
}

class Search {
  /** @param {Data} data @param {string} query @throws {SyntaxError} for a bad regular expression */
  constructor(data, query) {
    const matches = matcher(query), { frame, parent } = data;
    this.marked = Uint8Array.from(data.names, (name) => Number(matches(name)));
    /** How many frames match in the stack that ends at each node. */
    this.counts = new Int32Array(frame.length);
    for (let node = 1; node < frame.length; node++) this.counts[node] = this.counts[parent[node]] + this.marked[frame[node]];
  }

  /**
   * Weighs some of a view's stacks: those with more than `known` matches, each once.
   * @param {View} view @param {{from: number, to: number}} range @param {number} known
   */
  weigh(view, { from, to }, known) {
    let weight = 0, other = 0;
    for (let i = from; i < to; i++) {
      const node = view.stacks[i];
      if (this.counts[node] <= known) continue;
      weight += view.self[node];
      other += view.otherSelf[node];
    }
    return { weight, other };
  }

  /** The weight of a strip's stacks that match in it or below it. @param {View} view @param {Strip} strip */
  hiddenIn(view, strip) {
    let known = 0;
    for (let box = strip.parent; box.parent; box = box.parent) known += this.marked[box.frame];
    return this.weigh(view, strip, known).weight;
  }

  /** The first match in the heaviest stack that has one. @param {View} view */
  heaviest(view) {
    const { frame, parent } = view.data, frames = [];
    let best = 0;
    for (const node of view.stacks) if (this.counts[node] && view.self[node] > view.self[best]) best = node;
    if (!best) return undefined;
    for (let node = best; node; node = parent[node]) frames.push(frame[node]);
    if (!view.reversed) frames.reverse();
    return view.find(frames.slice(0, frames.findIndex((f) => this.marked[f]) + 1));
  }
}
