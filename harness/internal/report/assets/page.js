
// With more events than this in the scenario, the page opens on the violation alone.
const CROWD = 3000;

const run = new Run(JSON.parse($("events").textContent), JSON.parse($("outline").textContent));
$("events").remove();
const timeline = new Timeline(run, $("timeline"), select);
const list = new EventList(run, $("list"), select);
onRowClick($("details"), select);

// observations are the buttons of all proofs, in the order of the page.
const observations = [...document.querySelectorAll(".finding")].flatMap((finding) => {
  const proof = run.proofs[finding.dataset.finding];
  return [...finding.querySelectorAll(".proof")].map((button, n) => ({ finding, button, proof, mark: proof[n] }));
});
let observed = null;

// stages are the buttons of the steps and phases, by their event. Only the current one is a stop for Tab.
const stages = new Map([...run.steps, ...run.phases].sort((a, b) => a - b).map((i, n) => {
  const button = element("button", run.kind(i).name, run.text(i).replace(/^step (\d+):/, "$1."));
  button.tabIndex = n === 0 ? 0 : -1;
  button.addEventListener("click", () => select(i));
  return [i, $("steps").appendChild(button)];
}));

function markStage(i) {
  const current = stages.get(i), box = $("steps");
  if (!current) return;
  for (const button of stages.values()) Object.assign(button, { ariaCurrent: String(button === current), tabIndex: button === current ? 0 : -1 });
  const top = current.offsetTop - box.offsetTop;
  box.scrollTop = clamp(box.scrollTop, top + current.offsetHeight - box.clientHeight, top);
  if (box.contains(document.activeElement)) current.focus();
}

function moveStage(places) {
  select(neighbour([...stages.keys()], run.during(timeline.selected), places));
}

function select(i) {
  if (i === undefined) return;
  timeline.selected = list.selected = i;
  timeline.reveal(run.at(i), run.lane(i));
  list.reveal();
  markStage(run.during(i));
  showDetails(run, $("details"), i);
  $("spoken").textContent = `${clock(run.at(i))}, ${run.lane(i).name}: ${run.text(i).slice(0, 300)}`;
  for (const o of observations) o.button.ariaCurrent = String(o.proof === timeline.proof && o.mark.event === i);
}

function observe(o) {
  if (!o) return;
  observed?.finding.classList.remove("active");
  observed = o;
  o.finding.classList.add("active");
  timeline.proof = o.proof;
  if (o.mark.event >= 0) select(o.mark.event);
  else timeline.reveal(o.mark.at, run.lanes[o.mark.lane]);
}

function nextObservation() {
  // From anywhere else, the first press comes back to the observation that was left.
  const away = observed && observed.mark.event >= 0 && observed.mark.event !== timeline.selected;
  const o = away ? observed : observations[(observations.indexOf(observed) + 1) % observations.length];
  o?.finding.closest("details")?.setAttribute("open", "");
  o?.button.scrollIntoView({ block: "nearest" });
  observe(o);
}

function applyFilter() {
  run.filter($("filter").value);
  const all = run.events.length.toLocaleString("en");
  $("shown").textContent = run.shown.length === run.events.length ? all : `${run.shown.length.toLocaleString("en")} of ${all}`;
  timeline.redraw();
  list.reveal();
}

function moveInLane(places) {
  select(neighbour(timeline.selected >= 0 ? run.lane(timeline.selected).shown : run.shown, timeline.selected, places));
}

function changeLane(direction) {
  if (timeline.selected < 0) return select(run.shown[0]);
  const lanes = direction > 0 ? timeline.order : timeline.order.toReversed();
  const next = lanes.slice(lanes.indexOf(run.lane(timeline.selected)) + 1).find((lane) => lane.shown.length > 0);
  if (next) select(run.nearest(next.shown, run.at(timeline.selected)));
}

const move = (places) => select(neighbour(run.shown, timeline.selected, places));
const zoomIn = () => timeline.zoom(2), zoomOut = () => timeline.zoom(1 / 2), zoomAll = () => timeline.show(0, run.end);

const KEYS = {
  "+": zoomIn, "=": zoomIn, "-": zoomOut, 0: zoomAll, v: nextObservation,
  j: () => move(1), k: () => move(-1), "/": () => $("filter").focus(),
  ArrowLeft: (e) => e.shiftKey ? timeline.pan(-timeline.width / 5) : moveInLane(-1),
  ArrowRight: (e) => e.shiftKey ? timeline.pan(timeline.width / 5) : moveInLane(1),
};
const ENDS = { Home: () => move(-Infinity), End: () => move(Infinity) };
const TIMELINE_KEYS = { ...ENDS, ArrowUp: () => changeLane(-1), ArrowDown: () => changeLane(1) };
const LIST_KEYS = { ...ENDS, ArrowUp: () => move(-1), ArrowDown: () => move(1), PageUp: () => move(-list.page), PageDown: () => move(list.page) };
const STEP_KEYS = { ArrowUp: () => moveStage(-1), ArrowDown: () => moveStage(1) };
const LOCAL_KEYS = new Map([[$("list"), LIST_KEYS], [$("steps"), STEP_KEYS], [$("timeline"), TIMELINE_KEYS], [document.body, TIMELINE_KEYS]]);

function onKey(e) {
  if (e.ctrlKey || e.metaKey || e.altKey) return;
  if (e.target === $("filter")) {
    if (e.key !== "Enter") return;
    $("list").focus();
    select(run.shown[position(run.shown, timeline.selected)] ?? run.shown.at(-1));
    return;
  }
  const action = LOCAL_KEYS.get(e.target.closest("#steps") ?? e.target)?.[e.key] ?? KEYS[e.key];
  if (!action) return;
  e.preventDefault();
  action(e);
}

function addKindButton(kind) {
  const button = Object.assign(element("button", "", kind.name.replace(/^\w+\./, "")), { type: "button", ariaPressed: "true", title: `${kind.name}: ${kind.count}` });
  button.style.setProperty("--tone", `var(--${kind.tone})`);
  button.addEventListener("click", () => {
    kind.hidden = !kind.hidden;
    button.ariaPressed = String(!kind.hidden);
    applyFilter();
  });
  $("kinds").append(button);
}

function switchTheme() {
  const style = document.documentElement.style;
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
  timeline.redraw();
}

async function copyCommand() {
  getSelection().selectAllChildren($("again"));
  try {
    await navigator.clipboard.writeText($("again").textContent);
    $("copy").textContent = "Copied";
  } catch {
    $("copy").textContent = "Press Ctrl+C";
  }
}

// openOnViolation shows the scenario and what follows it, with the first proof's
// last observation selected, or else the first problem or fault that did not bite.
function openOnViolation() {
  const last = observations.findLast((o) => o.proof === observations[0].proof);
  const scenario = run.phases.find((i) => run.text(i) === "scenario");
  let from = scenario === undefined ? 0 : run.at(scenario), to = run.end;
  if (last) {
    const first = last.proof.reduce((at, mark) => Math.min(at, mark.at), Infinity);
    const final = last.proof.reduce((at, mark) => Math.max(at, mark.at), 0);
    from = Math.min(from, first);
    if (run.events.length - run.after(run.shown, from) > CROWD) {
      const nearby = (at, places) => run.at(clamp(run.after(run.shown, at) + places, 0, run.events.length - 1));
      const margin = (final - first) / 4;
      [from, to] = [Math.min(first - margin, nearby(first, -100)), Math.max(final + margin, nearby(final, 100))];
    }
  }
  timeline.show(from, to);
  const problem = run.shown.find((i) => run.kind(i).name === "problem") ?? run.bands.find((band) => !band.bit && band.event >= 0)?.event;
  if (last) observe(last); else select(problem ?? scenario ?? run.shown.at(-1));
  if (timeline.selected < 0) $("details").append(element("p", "muted", "No event is selected."));
}

for (const o of observations) o.button.addEventListener("click", () => observe(o));
run.kinds.toSorted((a, b) => a.tone.localeCompare(b.tone)).forEach(addKindButton);
const CLICKS = { "zoom-in": zoomIn, "zoom-out": zoomOut, "zoom-all": zoomAll, "to-violation": nextObservation, theme: switchTheme, copy: copyCommand };
for (const [id, action] of Object.entries(CLICKS)) $(id)?.addEventListener("click", action);
$("filter").addEventListener("input", applyFilter);
document.addEventListener("keydown", onKey);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => timeline.redraw());
applyFilter();
timeline.measure();
openOnViolation();
