// What the models have cost, by day, worker, task and model, down to the single call.

import { get } from "../lib/api.js";
import { h, render } from "../lib/dom.js";
import { count, dateAndTime, dollars, plural } from "../lib/format.js";
import { button, choices, empty, heading, link, PAGE_SIZE, pager, panel, table } from "../lib/widgets.js";

const GROUPS = { day: "Day (UTC)", worker: "Worker", task: "Task", model: "Model" };
const FILTERS = { day: "day", worker: "worker", task: "task_id", model: "model" };

export function showCosts(page, taskId) {
  const filter = taskId ? { task_id: taskId } : {};
  const shown = { by: "day", groupsFrom: 0, callsFrom: 0 };
  const change = (changes) => {
    Object.assign(shown, changes);
    refresh();
  };
  const narrow = (name, value) => {
    if (value) filter[name] = value;
    else delete filter[name];
    change({ groupsFrom: 0, callsFrom: 0 });
  };
  const refresh = page.refreshEvery(3000, async () => {
    const { by, groupsFrom, callsFrom } = shown;
    const [groups, calls] = await Promise.all([
      get("/api/fleet/costs", { ...filter, by, limit: PAGE_SIZE, offset: groupsFrom }),
      get("/api/fleet/costs/calls", { ...filter, limit: PAGE_SIZE, offset: callsFrom }),
    ]);
    const chips = Object.entries(filter).map(([name, value]) =>
      button(`${value} ×`, () => narrow(name), { "aria-label": `Remove the filter ${value}` }),
    );
    render(page.element, [
      heading("Costs", chips),
      panel("Totals", [
        choices("Group by", GROUPS, by, (group) => change({ by: group, groupsFrom: 0 })),
        groups.items.length
          ? totals(groups.items, by, (key) => narrow(FILTERS[by], key))
          : empty("No model has been called yet."),
        pager(groups, groupsFrom, (offset) => change({ groupsFrom: offset })),
      ]),
      calls.items.length > 0 &&
        panel("Calls", callTable(calls.items), pager(calls, callsFrom, (offset) => change({ callsFrom: offset }))),
    ]);
  });
}

function totals(rows, by, choose) {
  const max = Math.max(...rows.map((row) => row.cost_usd ?? 0)) || 1;
  const columns = {
    [GROUPS[by]]: (row) => button(row.key, () => choose(row.key), { class: "plain" }),
    "#Calls": (row) => count(row.calls),
    "#Tokens in": (row) => count(row.input_tokens),
    "#Tokens out": (row) => count(row.output_tokens),
    "#Cost": (row) => [
      dollars(row.cost_usd),
      row.cost_usd != null &&
        row.unknown_calls > 0 &&
        h("div", { class: "muted" }, `and ${plural(row.unknown_calls, "call")} of unknown cost`),
    ],
    Share: (row) => h("progress", { max, value: row.cost_usd ?? 0, "aria-label": "Against the dearest" }),
  };
  return table("Cost totals", rows, columns, (row) => row.key);
}

const callTable = (calls) =>
  table("Single calls", calls, {
    Time: (call) => dateAndTime(call.time),
    Worker: (call) => call.worker,
    Task: (call) => link(`tasks/${call.task_id}`, call.task_id),
    Model: (call) => `${call.provider} / ${call.model}`,
    "#Tokens in": (call) => count(call.input_tokens),
    "#Of them cached": (call) => count(call.cached_tokens),
    "#Tokens out": (call) => count(call.output_tokens),
    "#Cost": (call) => dollars(call.cost_usd),
  });
