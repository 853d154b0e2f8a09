
const ROW = 20;
// Browsers cap an element's height, so a longer list scrolls in proportion.
const TALLEST = 4e6;

function eventRow(run, i) {
  const row = element("div", run.proving.has(i) ? "row proves" : "row");
  row.dataset.event = i;
  row.title = `${run.lane(i).name}: ${run.text(i).slice(0, 400)}`;
  row.style.setProperty("--tone", `var(--${run.kind(i).tone})`);
  row.append(element("time", "", clock(run.at(i))), element("span", "lane", run.lane(i).name), element("span", "", run.text(i).slice(0, 2000)));
  return row;
}

function onRowClick(box, onSelect) {
  box.addEventListener("click", (e) => {
    const event = e.target.closest(".row")?.dataset.event;
    if (event !== undefined && getSelection().isCollapsed) onSelect(Number(event));
  });
}

// An EventList shows the filtered events, and makes only the rows that are in view.
class EventList {
  constructor(run, box, onSelect) {
    Object.assign(this, { run, box, selected: -1, first: 0, scrolled: 0 });
    [this.rows, this.spacer] = box.children;
    box.addEventListener("scroll", () => {
      if (box.scrollTop === this.scrolled) return;
      this.scrolled = box.scrollTop;
      this.first = Math.round(this.scrolled / Math.max(1, this.slack) * this.last);
      this.render();
    });
    new ResizeObserver(() => this.reveal()).observe(box);
    onRowClick(box, onSelect);
  }

  get page() { return Math.max(1, Math.floor(this.box.clientHeight / ROW)); }
  // last is the greatest position that the first row can have, and slack the pixels to scroll there.
  get last() { return Math.max(0, this.run.shown.length - this.page); }
  get slack() { return Math.min(TALLEST, this.last * ROW); }

  // reveal brings the selection, or the place where the filter hides it, into view.
  reveal() {
    const p = position(this.run.shown, this.selected);
    if (p < this.first - 1 || p > this.first + this.page) this.first = p - (this.page >> 1);
    this.first = clamp(clamp(this.first, p - this.page + 1, p), 0, this.last);
    this.rows.style.height = this.box.clientHeight + "px";
    this.spacer.style.height = this.slack + "px";
    this.box.scrollTop = this.first / Math.max(1, this.last) * this.slack;
    this.scrolled = this.box.scrollTop;
    this.render();
  }

  render() {
    const shown = this.run.shown;
    this.rows.replaceChildren(...shown.slice(this.first, this.first + this.page + 1).map((i, n) => Object.assign(eventRow(this.run, i), {
      id: "event-" + i, role: "option", ariaSelected: String(i === this.selected), ariaPosInSet: this.first + n + 1, ariaSetSize: shown.length,
    })));
    if (shown.length === 0) this.rows.append(element("p", "row muted", "No event matches."));
    this.box.setAttribute("aria-activedescendant", "event-" + this.selected);
  }
}
