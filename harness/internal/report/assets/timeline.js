
const AXIS = 36, BAND_ROW = 15, BAND_ROWS = 3, FACT_ROW = 24, LOG_ROW = 8, MARGIN = 14, MARK = 9;
const ROLE_ORDER = ["run", "node", "link", "cluster", "observer"];
const SHORTEST_VIEW = 0.0002;

// A Timeline is the canvas: where things are on it, and what the pointer does there.
class Timeline {
  constructor(run, box, onSelect) {
    Object.assign(this, { run, box, onSelect, from: 0, to: run.end, selected: -1, proof: [] });
    [this.canvas, this.spacer] = box.children;
    this.arrange();
    box.style.height = this.fullHeight + 2 + "px";
    this.measure();
    new ResizeObserver(() => this.measure()).observe(box);
    box.addEventListener("scroll", () => this.redraw());
    this.listen();
  }

  // arrange stacks the lanes, and within each the faults that overlap.
  arrange() {
    this.order = this.run.lanes.toSorted((a, b) => ROLE_ORDER.indexOf(a.role) - ROLE_ORDER.indexOf(b.role) || a.name.localeCompare(b.name, "en", { numeric: true }));
    let top = AXIS;
    for (const lane of this.order) {
      const ends = [];
      lane.bands.sort((a, b) => a.from - b.from);
      for (const band of lane.bands) {
        const free = ends.findIndex((end) => end <= band.from);
        band.row = free >= 0 ? free : Math.min(ends.length, BAND_ROWS - 1);
        ends[band.row] = Math.max(ends[band.row] ?? 0, band.to);
      }
      lane.top = top;
      lane.middle = top + ends.length * BAND_ROW + FACT_ROW / 2 + 1;
      lane.height = ends.length * BAND_ROW + FACT_ROW + LOG_ROW;
      top += lane.height;
    }
    this.fullHeight = top;
  }

  measure() {
    this.width = this.box.clientWidth;
    this.height = this.box.clientHeight;
    this.gutter = Math.min(180, this.width / 4);
    this.canvas.style.width = this.width + "px";
    this.canvas.style.height = this.height + "px";
    this.spacer.style.height = Math.max(0, this.fullHeight - this.height) + "px";
    this.redraw();
  }

  redraw() {
    this.frame ||= requestAnimationFrame(() => {
      this.frame = 0;
      new Painter(this).paint();
    });
  }

  get scale() { return (this.width - this.gutter - 2 * MARGIN) / (this.to - this.from); }
  x(at) { return this.gutter + MARGIN + (at - this.from) * this.scale; }
  time(x) { return this.from + (x - this.gutter - MARGIN) / this.scale; }

  show(from, to) {
    const span = clamp(to - from, SHORTEST_VIEW, this.run.end);
    this.from = clamp(from, 0, this.run.end - span);
    this.to = this.from + span;
    this.redraw();
  }

  // zoom keeps one time where it is: by default that of the selection, if it is in view.
  zoom(factor, about) {
    const selected = this.selected >= 0 ? this.run.at(this.selected) : NaN;
    about ??= selected >= this.from && selected <= this.to ? selected : (this.from + this.to) / 2;
    factor = Math.min(factor, (this.to - this.from) / SHORTEST_VIEW);
    this.show(about - (about - this.from) / factor, about + (this.to - about) / factor);
  }

  pan(pixels) { this.show(this.from + pixels / this.scale, this.to + pixels / this.scale); }

  reveal(at, lane) {
    const half = (this.to - this.from) / 2;
    if (at < this.from || at > this.to) this.show(at - half, at + half);
    this.box.scrollTop = clamp(this.box.scrollTop, lane.top + lane.height - this.height, lane.top - AXIS);
    this.redraw();
  }

  // marks places the numbered marks of the proof. Those that would hide one
  // another stand side by side, ending at the last one's time.
  marks() {
    const taken = new Map();
    return this.proof.map((mark, n) => ({ event: mark.event, number: n + 1, lane: this.run.lanes[mark.lane], x: this.x(mark.at) }))
      .filter((mark) => mark.x <= this.width)
      .sort((a, b) => b.x - a.x || b.number - a.number)
      .map((mark) => {
        taken.set(mark.lane, Math.min(mark.x, (taken.get(mark.lane) ?? Infinity) - 2 * MARK - 1));
        return { ...mark, x: taken.get(mark.lane) };
      });
  }

  // eventAt returns the event under a point: a proof's, a fault's first, or the nearest in the lane.
  eventAt(x, y) {
    if (x < this.gutter || y < AXIS) return undefined;
    y += this.box.scrollTop;
    const lane = this.order.find((l) => y < l.top + l.height);
    if (!lane) return undefined;
    const at = this.time(x), reach = 9 / this.scale;
    if (y < lane.middle - FACT_ROW / 2) {
      const row = Math.floor((y - lane.top) / BAND_ROW);
      return lane.bands.findLast((b) => b.row === row && b.event >= 0 && b.from - reach <= at && at <= b.to + reach)?.event;
    }
    const mark = this.marks().find((m) => m.event >= 0 && Math.hypot(m.x - x, m.lane.middle - y) <= MARK);
    if (mark) return mark.event;
    const lists = y > lane.middle + FACT_ROW / 3 ? [lane.logs, lane.facts] : [lane.facts, lane.logs];
    const near = lists.map((list) => this.run.nearest(list, at)).find((i) => i !== undefined && Math.abs(this.run.at(i) - at) <= reach);
    // An event's label lies to its right.
    return near ?? lane.facts[this.run.after(lane.facts, at) - 1];
  }

  listen() {
    const canvas = this.canvas;
    let drag = null;
    canvas.addEventListener("pointerdown", (e) => {
      if (e.button !== 0) return;
      drag = { x: e.offsetX, moved: false };
      canvas.setPointerCapture(e.pointerId);
    });
    canvas.addEventListener("pointermove", (e) => {
      if (!drag) {
        const i = this.eventAt(e.offsetX, e.offsetY);
        canvas.title = i === undefined ? "" : `${clock(this.run.at(i))}  ${this.run.text(i).slice(0, 400)}`;
        canvas.style.cursor = i === undefined ? "grab" : "pointer";
      } else if (drag.moved || Math.abs(e.offsetX - drag.x) > 3) {
        this.pan(drag.x - e.offsetX);
        drag = { x: e.offsetX, moved: true };
      }
    });
    canvas.addEventListener("pointerup", (e) => {
      const i = drag && !drag.moved ? this.eventAt(e.offsetX, e.offsetY) : undefined;
      drag = null;
      if (i !== undefined) this.onSelect(i);
    });
    canvas.addEventListener("pointercancel", () => { drag = null; });
    canvas.addEventListener("dblclick", (e) => this.zoom(3, this.time(e.offsetX)));
    canvas.addEventListener("wheel", (e) => {
      // A pinch arrives as a wheel with Ctrl held.
      if (e.ctrlKey || e.metaKey) this.zoom(Math.exp(-clamp(e.deltaY, -40, 40) / 100), this.time(e.offsetX));
      else if (e.shiftKey || Math.abs(e.deltaX) > Math.abs(e.deltaY)) this.pan(e.deltaX || e.deltaY);
      else return;
      e.preventDefault();
    }, { passive: false });
  }
}
