// A live console for each worker, as a grid or one at a time.

import { get, mayOperate } from "../lib/api.js";
import { h, render } from "../lib/dom.js";
import { dateAndTime, timeOfDay } from "../lib/format.js";
import { badge, empty, heading, link, panel, table } from "../lib/widgets.js";
import { ConsoleLog, followEvents } from "./console.js";
import { commandButtons } from "./worker_commands.js";

const present = (worker) => !["stopped", "lost"].includes(worker.status);

export function showWorkers(page, onlyId) {
  const grid = h("div", { class: onlyId ? "consoles single" : "consoles" });
  const rest = h("div", { class: "stack" });
  const back = onlyId && link("workers", "All workers");
  render(page.element, heading(onlyId ? "Worker" : "Workers", back), grid, rest);

  const cards = new Map();
  const cardOf = (id, name) => {
    if (!cards.has(id)) {
      const log = new ConsoleLog(`Console of ${name}`);
      const [top, commands] = [h("div"), h("div")];
      const element = h("section", { class: "panel stack", "aria-label": name }, top, log.element, commands);
      cards.set(id, { log, top, commands, element });
    }
    return cards.get(id);
  };
  followEvents(page.signal, { drone_id: onlyId }, (event) => {
    if (event.drone_id) cardOf(event.drone_id, event.worker).log.add(event);
  });

  page.refreshEvery(1000, async () => {
    const { items: workers } = await get("/api/fleet/workers", { limit: 200 });
    for (const worker of workers) {
      // A worker that leaves while it is being watched keeps its console.
      const watched = cards.get(worker.drone_id)?.element.isConnected;
      if (onlyId ? worker.drone_id !== onlyId : !present(worker) && !watched) continue;
      const card = cardOf(worker.drone_id, worker.name);
      render(card.top, summary(worker));
      render(card.commands, mayOperate() && present(worker) && commandButtons(worker));
      if (!watched) grid.append(card.element);
    }
    const gone = onlyId ? [] : workers.filter((worker) => !present(worker));
    render(rest, [
      !grid.children.length &&
        empty("No worker is connected. Start one with ", h("code", "drone-mcp agent --config FILE"), "."),
      gone.length > 0 && panel("Workers that have left", formerWorkers(gone)),
    ]);
  });
}

const summary = (worker) => [
  h("div", { class: "row" }, [
    h("h2", link(`workers/${worker.drone_id}`, worker.name)),
    badge(worker.status),
    worker.task_ids.map((id, index) => link(`tasks/${id}`, index ? `Task ${index + 1}` : "Its task")),
  ]),
  h("p", { class: "muted" }, [
    worker.providers.map((provider) => provider.name).join(", "),
    worker.tags.length > 0 && ` · tags ${worker.tags.join(", ")}`,
    ` · ${worker.task_ids.length} of ${worker.max_concurrent} busy`,
    ` · heard at ${timeOfDay(worker.last_heartbeat_at)}`,
  ]),
];

const formerWorkers = (workers) =>
  table(
    "Former workers",
    workers,
    {
      Worker: (worker) => link(`workers/${worker.drone_id}`, worker.name),
      Status: (worker) => badge(worker.status),
      "Last heard": (worker) => dateAndTime(worker.last_heartbeat_at),
    },
    (worker) => worker.drone_id,
  );
