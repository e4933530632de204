// The commands that an operator can give a worker. None of them is an approval.

import { get, post } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { attempt, notify } from "../lib/notices.js";
import { button, field } from "../lib/widgets.js";

export function commandButtons(worker) {
  const toggle = worker.status === "paused" ? "Resume" : "Pause";
  const send = (label) => attempt(`${label} ${worker.name}`, () => command(worker, label.toLowerCase()));
  return h("div", { class: "row" }, [
    button("Whisper…", () => whisper(worker), { disabled: !worker.task_ids.length }),
    button(toggle, () => send(toggle)),
    button("Reassign…", () => attempt(`Reassign ${worker.name}`, () => reassign(worker))),
    button("Stop worker…", () => stop(worker)),
  ]);
}

async function command(worker, type, payload = {}) {
  await post(`/api/fleet/${encodeURIComponent(worker.drone_id)}/command`, { type, payload });
  notify(`Sent ${type} to ${worker.name}. It acts at its next safe point.`);
}

const whichTask = (worker, label) =>
  worker.task_ids.length > 1 &&
  field(label, h("select", { name: "task_id" }, worker.task_ids.map((id) => h("option", id))));

const whisper = (worker) =>
  ask({
    title: `Whisper to ${worker.name}`,
    body: [
      field(
        "Message to the running model",
        h("textarea", { name: "message", rows: 3, required: true }),
        "A message is never an approval. Do not put an approval code in it.",
      ),
      whichTask(worker, "Task"),
    ],
    action: "Send",
    submit: (payload) => command(worker, "whisper", payload),
  });

async function reassign(worker) {
  const queued = await get("/api/fleet/work-queue", { status: "queued", limit: 100 });
  if (!queued.items.length) return notify("No task is queued, so there is none to reassign it to.");
  const option = (task) => h("option", { value: task.id }, task.prompt.slice(0, 80));
  ask({
    title: `Reassign ${worker.name}`,
    body: [
      field("Task to take", h("select", { name: "assignment_id" }, queued.items.map(option))),
      whichTask(worker, "Task to drop"),
    ],
    action: "Reassign",
    submit: (payload) => command(worker, "reassign", payload),
  });
}

const stop = (worker) =>
  ask({
    title: `Stop ${worker.name}`,
    body: h("p", "It saves and pushes what it has, then exits. It can only be started again on its own machine."),
    action: "Stop worker",
    danger: true,
    submit: () => command(worker, "stop"),
  });
