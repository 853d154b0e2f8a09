
// A Painter draws one frame of a timeline. Its work grows with the pixels, not the events.
class Painter {
  constructor(view) {
    this.view = view;
    this.run = view.run;
    const { canvas, width, height } = view;
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    this.g = canvas.getContext("2d");
    this.g.scale(devicePixelRatio, devicePixelRatio);
    this.g.textBaseline = "middle";
    this.family = getComputedStyle(canvas).fontFamily;
    this.colours = {};
    for (const name of ["page", "panel", "line", "text", "muted", "accent", "bad", "doubt", "good", "other"]) {
      canvas.style.color = `var(--${name})`;
      this.colours[name] = getComputedStyle(canvas).color;
    }
  }

  paint() {
    const { view, g } = this, scroll = view.box.scrollTop;
    const lanes = view.order.filter((lane) => lane.top + lane.height > scroll && lane.top < scroll + view.height);
    this.box("panel", 0, 0, view.width, view.height);
    for (const at of this.ticks().times) this.box("line", Math.round(view.x(at)), AXIS, 1, view.height, 0.45);
    g.translate(0, -scroll);
    for (const lane of lanes) this.bands(lane);
    this.guides();
    for (const lane of lanes) {
      this.box("line", 0, lane.top + lane.height - 1, view.width, 1);
      this.logs(lane);
      this.facts(lane);
    }
    this.marks();
    for (const lane of lanes) this.name(lane);
    g.translate(0, scroll);
    this.axis();
  }

  box(tone, x, y, width, height, alpha = 1) {
    Object.assign(this.g, { fillStyle: this.colours[tone], globalAlpha: alpha });
    this.g.fillRect(x, y, width, height);
    this.g.globalAlpha = 1;
  }

  // label writes as much of the text as there is room for.
  label(tone, text, x, y, room, font = "11px") {
    if (room < 8) return;
    const g = this.g;
    Object.assign(g, { font: `${font} ${this.family}`, fillStyle: this.colours[tone] });
    text = text.slice(0, 300);
    if (g.measureText(text).width > room) {
      const fits = bisect(text.length, (n) => g.measureText(text.slice(0, n + 1) + "…").width > room);
      if (fits < 4) return;
      text = text.slice(0, fits) + "…";
    }
    g.fillText(text, x, y);
  }

  ticks() {
    const { view } = this, least = 90 / view.scale, power = 10 ** Math.floor(Math.log10(least));
    const step = [1, 2, 5, 10].map((n) => n * power).find((n) => n >= least);
    const times = [];
    for (let n = Math.ceil(view.from / step); n * step <= view.to; n++) times.push(n * step);
    return { times, digits: clamp(-Math.floor(Math.log10(step)), 0, 9) };
  }

  axis() {
    const { view, run } = this, { times, digits } = this.ticks();
    this.box("page", 0, 0, view.width, AXIS);
    this.box("line", 0, AXIS - 1, view.width, 1);
    for (const at of times) {
      const x = Math.round(view.x(at));
      this.box("muted", x, AXIS - 6, 1, 5);
      this.label("muted", at.toFixed(digits) + "s", x + 4, AXIS - 9, view.width - x - 4, "10px");
    }
    run.phases.forEach((i, n) => {
      const from = Math.max(view.gutter, view.x(run.at(i)));
      const to = n + 1 < run.phases.length ? Math.min(view.width, view.x(run.at(run.phases[n + 1]))) : view.width;
      if (to <= from) return;
      this.box("line", from, 2, Math.max(1, to - from - 2), 15, 0.7);
      this.label("text", run.text(i), from + 5, 10, to - from - 9, "600 10px");
    });
    // Many systems hide the scroll bar, which would be the only sign of further lanes.
    const scroll = view.box.scrollTop;
    const above = view.order.filter((lane) => lane.middle < scroll + AXIS).length;
    const below = view.order.filter((lane) => lane.middle > scroll + view.height).length;
    const more = [above && `↑ ${above}`, below && `↓ ${below}`].filter(Boolean).join("  ");
    this.label("muted", `${clock(view.from)} to ${clock(view.to)}`, 10, more ? 10 : AXIS / 2, view.gutter - 14, "10px");
    if (more) this.label("accent", `${more} more ${above + below === 1 ? "lane" : "lanes"}`, 10, AXIS - 11, view.gutter - 14, "600 10px");
  }

  name(lane) {
    const { view } = this, middle = lane.top + lane.height / 2;
    const chosen = view.selected >= 0 && this.run.lane(view.selected) === lane;
    this.box("page", 0, lane.top, view.gutter, lane.height - 1);
    this.box("line", view.gutter - 1, lane.top, 1, lane.height);
    // A link with several routes has a lane for each, named "link (route)".
    const [, name, route] = lane.name.match(/^(.+) \((.+)\)$/) ?? [, lane.name];
    this.label(chosen ? "accent" : "text", name, 10, middle - 6, view.gutter - 16, "600 11px");
    this.label("muted", route ?? (lane.role === "run" ? "steps" : lane.role), 10, middle + 7, view.gutter - 16, "10px");
  }

  bands(lane) {
    const { view, g } = this;
    // From the right, so that a label knows where the next band of its row starts.
    const next = Array(BAND_ROWS).fill(view.width);
    for (const band of lane.bands.toReversed()) {
      if (view.x(band.to) < view.gutter || view.x(band.from) > view.width) continue;
      const left = Math.max(view.x(band.from), view.gutter - 2), y = lane.top + band.row * BAND_ROW;
      if (next[band.row] - left < 1) continue;
      const width = Math.max(2, Math.min(view.x(band.to), view.width + 2) - left);
      if (band.bit) {
        this.box("doubt", left, lane.top, width, lane.height - 1, 0.11);
        this.box("doubt", left, y, width, BAND_ROW - 1, 0.24);
        this.box("doubt", left, y, 2, BAND_ROW - 1);
      } else {
        g.strokeStyle = this.colours.doubt;
        g.setLineDash([3, 3]);
        g.strokeRect(left + 0.5, y + 0.5, width, BAND_ROW - 2);
        g.setLineDash([]);
      }
      this.label("text", band.label, left + 6, y + BAND_ROW / 2, next[band.row] - left - 9, "600 10px");
      next[band.row] = left;
    }
  }

  // each visits the events of a list that are in view, at most one for every two pixels.
  each(list, visit) {
    const { view, run } = this;
    for (let p = run.after(list, view.time(view.gutter)); p < list.length;) {
      const x = view.x(run.at(list[p]));
      if (x > view.width) return;
      const next = run.after(list, view.time(x + 2), p + 1);
      visit(list[next - 1], x, next < list.length ? Math.min(view.width, view.x(run.at(list[next]))) : view.width);
      p = next;
    }
  }

  logs(lane) {
    this.each(lane.logs, (_, x) => this.box("muted", x - 0.5, lane.top + lane.height - LOG_ROW, 1.5, LOG_ROW - 2, 0.7));
  }

  facts(lane) {
    const { view, run } = this;
    const small = run.proofs.flat().map((mark) => ({ lane: run.lanes[mark.lane], x: view.x(mark.at) }));
    const marks = [...view.marks(), ...small].filter((mark) => mark.lane === lane);
    this.each(lane.facts, (i, x, next) => {
      this.box(run.kind(i).tone, x - 1, lane.middle - 6, 2.5, 12);
      let start = x + 5, end = next - 4;
      for (const mark of marks) {
        if (mark.x < x + MARK) start = Math.max(start, mark.x + MARK + 5);
        else end = Math.min(end, mark.x - MARK - 3);
      }
      this.label("muted", run.text(i), start, lane.middle, end - start);
    });
  }

  // guides are the lines through all lanes, at the proof and at the selection.
  guides() {
    const { view } = this;
    for (const mark of view.proof) this.box("bad", view.x(mark.at) - 0.5, AXIS, 1, view.fullHeight, 0.55);
    if (view.selected >= 0) this.box("accent", view.x(this.run.at(view.selected)) - 0.5, AXIS, 1, view.fullHeight, 0.8);
  }

  circle(x, y, radius, fill, stroke) {
    const g = this.g;
    g.beginPath();
    g.arc(x, y, radius, 0, 2 * Math.PI);
    Object.assign(g, { fillStyle: this.colours[fill], strokeStyle: this.colours[stroke], lineWidth: 2 });
    if (fill) g.fill();
    g.stroke();
  }

  marks() {
    const { view, run, g } = this;
    for (const mark of run.proofs.flat()) this.circle(view.x(mark.at), run.lanes[mark.lane].middle, 4, "panel", "bad");
    let ring = view.selected >= 0 ? { x: view.x(run.at(view.selected)), radius: 7 } : null;
    g.textAlign = "center";
    for (const { x, lane, number, event } of view.marks()) {
      this.circle(x, lane.middle, MARK, "bad", "panel");
      this.label("panel", String(number), x, lane.middle + 0.5, 30, "700 10px");
      if (ring && event === view.selected) ring = { x, radius: MARK + 1.5 };
    }
    g.textAlign = "left";
    if (!ring) return;
    const lane = run.lane(view.selected), isLog = run.kind(view.selected).name === "log" && !run.proving.has(view.selected);
    this.circle(ring.x, isLog ? lane.top + lane.height - LOG_ROW + 2 : lane.middle, ring.radius, null, "accent");
  }
}
