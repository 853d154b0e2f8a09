"use strict";

const $ = (id) => document.getElementById(id);
const clock = (at) => at.toFixed(3) + "s";
const clamp = (x, least, most) => Math.max(least, Math.min(most, x));

// Text reaches the page only as textContent, here, or through the canvas.
function element(tag, className, text) {
  const e = document.createElement(tag);
  if (className) e.className = className;
  if (text !== undefined) e.textContent = text;
  return e;
}

// bisect returns the first position from start on at which past is true.
function bisect(length, past, start = 0) {
  let low = start, high = length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (past(middle)) high = middle; else low = middle + 1;
  }
  return low;
}

// An event is a row with these columns, and is known by its index.
const AT = 0, LANE = 1, KIND = 2, TEXT = 3, DATA = 4;

// The colour of each built-in kind, by the name of a CSS variable. A suite's kinds are "accent".
const TONES = new Map(Object.entries({
  log: "muted", phase: "text", step: "text", end: "text", problem: "bad", fault: "doubt",
  start: "good", exit: "good", request: "other", disk: "other",
}));

// A Run is the history and the part of it that the filter lets through.
class Run {
  constructor(events, outline) {
    this.events = events;
    this.kinds = (outline.kinds ?? []).map((name) => ({ name, tone: TONES.get(name) ?? "accent", count: 0, hidden: false }));
    this.lanes = (outline.lanes ?? []).map(({ name, role }) => ({ name, role: role || "observer", bands: [], allLogs: [] }));
    this.end = Math.max(events.at(-1)?.[AT] ?? 0, 0.001);
    this.proofs = outline.proofs ?? [];
    this.proving = new Set(this.proofs.flat().map((mark) => mark.event));
    this.bands = (outline.bands ?? []).map((band) => ({ ...band, healed: band.to !== null, to: band.to ?? this.end }));
    for (const band of this.bands) this.lanes[band.lane].bands.push(band);
    this.logs = [];
    this.phases = [];
    this.steps = [];
    events.forEach((event, i) => {
      const kind = this.kinds[event[KIND]];
      kind.count++;
      if (kind.name === "phase") this.phases.push(i);
      if (kind.name === "step") this.steps.push(i);
      if (kind.name === "log") {
        this.logs.push(i);
        this.lanes[event[LANE]].allLogs.push(i);
      }
    });
    this.filter("");
  }

  at(i) { return this.events[i][AT]; }
  lane(i) { return this.lanes[this.events[i][LANE]]; }
  kind(i) { return this.kinds[this.events[i][KIND]]; }
  text(i) { return this.events[i][TEXT]; }

  // during returns the step, or else the phase, in which an event happened, or -1.
  during(i) {
    const latest = (list) => list[position(list, i + 1) - 1] ?? -1;
    return Math.max(latest(this.steps), latest(this.phases));
  }

  // after returns the position in a list of events of the first at or after a time.
  after(list, at, start = 0) { return bisect(list.length, (p) => this.at(list[p]) >= at, start); }

  // nearest returns the event of a list that is closest to a time, if there is one.
  nearest(list, at) {
    const p = this.after(list, at), before = list[p - 1], next = list[p];
    if (before === undefined || next === undefined) return before ?? next;
    return at - this.at(before) < this.at(next) - at ? before : next;
  }

  // filter keeps the events that hold every word of the query and none of its -words.
  filter(query) {
    const terms = query.toLowerCase().split(/\s+/).filter((word) => word && word !== "-").map((word) => {
      const wanted = !word.startsWith("-");
      if (!wanted) word = word.slice(1);
      return { wanted, word, lane: word.startsWith("lane:") ? word.slice(5) : null };
    });
    const laneNames = this.lanes.map((lane) => lane.name.toLowerCase().replace(/\s/g, "_"));
    const passes = (event) => {
      const lane = laneNames[event[LANE]];
      const text = `${lane} ${this.kinds[event[KIND]].name} ${event[TEXT]}`.toLowerCase();
      return terms.every((term) => term.wanted === (term.lane === null ? text.includes(term.word) : lane === term.lane));
    };
    this.shown = [];
    for (const lane of this.lanes) Object.assign(lane, { shown: [], logs: [], facts: [] });
    this.events.forEach((event, i) => {
      const kind = this.kinds[event[KIND]], lane = this.lanes[event[LANE]];
      if (kind.hidden || (terms.length > 0 && !passes(event))) return;
      this.shown.push(i);
      lane.shown.push(i);
      (kind.name === "log" ? lane.logs : lane.facts).push(i);
    });
  }
}

// position returns where an event is, or would be, in a list of events.
const position = (list, i) => bisect(list.length, (p) => list[p] >= i);

// neighbour returns the event that is some places after i in a list, stopping at its ends.
function neighbour(list, i, places) {
  const p = position(list, i);
  return list[clamp(p + (places > 0 && list[p] !== i ? places - 1 : places), 0, list.length - 1)];
}
