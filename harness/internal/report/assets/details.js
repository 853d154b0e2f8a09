
const LOGS_AROUND = 6;

// showDetails fills the box with an event, what was going on at its time, and the logs around it.
function showDetails(run, box, i) {
  const at = run.at(i), lane = run.lane(i);
  const place = [clock(at), lane.name, run.kind(i).name], during = run.during(i);
  if (during >= 0 && during !== i) place.push("during " + run.text(during));
  box.replaceChildren(element("p", "said", run.text(i)), element("p", "muted", place.join(" · ")));
  const section = (title, ...content) => box.append(element("h3", "", title), ...content);

  const faults = run.bands.filter((band) => band.bit && band.from <= at && at <= band.to);
  if (faults.length > 0) {
    section("Faults in force", ...faults.slice(0, 20).map((band) =>
      element("p", "", `${band.label} on ${run.lanes[band.lane].name}, ${clock(band.from)} to ${band.healed ? clock(band.to) : "the end"}`)));
  }
  if (run.events[i][DATA]) section("Record", recordOf(run.events[i][DATA]));

  // A link or an observer has no log of its own, so it gets those of all nodes.
  const own = lane.allLogs.length > 0, logs = own ? lane.allLogs : run.logs, p = position(logs, i);
  const around = new Set([...logs.slice(Math.max(0, p - LOGS_AROUND), p), i, ...logs.slice(p, p + LOGS_AROUND)]);
  if (logs.length > 0) {
    section(own ? `Log of ${lane.name} around it` : "Logs around it", ...[...around].map((j) => {
      const row = eventRow(run, j);
      row.classList.toggle("here", j === i);
      row.classList.toggle("own", own);
      return row;
    }));
  }
  box.scrollTop = 0;
}

function recordOf(json) {
  // Numbers keep their spelling where the browser can, for some do not fit a double.
  const exact = (_, value, context) => typeof value === "number" && JSON.rawJSON ? JSON.rawJSON(context.source) : value;
  let record;
  try {
    record = JSON.parse(json, exact);
  } catch {
    return element("pre", "", json);
  }
  if (!json.startsWith("{")) record = { value: record };
  const list = element("dl", "record");
  for (const [key, value] of Object.entries(record)) {
    const short = JSON.stringify(value);
    list.appendChild(element("div")).append(element("dt", "", key), element("dd", "", short.length <= 400 ? short : JSON.stringify(value, null, 2)));
  }
  return list;
}
