// Who proposed, approved, dispatched, stopped or was refused, and what the monitor did.

import { get } from "./lib/api.js";
import { h, render } from "./lib/dom.js";
import { dateAndTime } from "./lib/format.js";
import { authored, heading, link, PAGE_SIZE, pager, table } from "./lib/widgets.js";

const SECTIONS = { plan: "plans", mission: "missions", task: "tasks" };
const COMPUTED = /^(plan\.(proposed|approved)|mission\.dispatched|(token|link|session|station)\..*)$/;

export function showAudit(page) {
  let offset = 0;
  const turn = (to) => {
    offset = to;
    refresh();
  };
  const refresh = page.refreshEvery(2000, async () => {
    const log = await get("/api/audit", { offset, limit: PAGE_SIZE });
    const rows = table(
      "Audit log",
      log.items,
      {
        "#No.": (entry) => entry.number,
        Time: (entry) => dateAndTime(entry.at),
        Who: (entry) => entry.actor,
        What: (entry) => [entry.action, entry.code && [" ", h("code", entry.code)]],
        About: (entry) => [subject(entry.subject), " ", entry.vehicle],
        Detail: detailOf,
      },
      (entry) => entry.number,
    );
    render(page.element, heading("Audit log"), h("div", { class: "panel stack" }, rows, pager(log, offset, turn)));
  });
}

// A detail may quote a caller's reason, unless it is known to hold only the station's words.
export function detailOf({ action, detail }) {
  if (!COMPUTED.test(action)) return detail && h("span", { class: "detail" }, authored(detail));
  return h("span", { class: "detail" }, detail.replace(/\b([0-9a-f]{10})[0-9a-f]{54}\b/g, "$1…"));
}

function subject(id) {
  const section = SECTIONS[id.split(/[-_]/)[0]];
  return section ? link(`${section}/${id}`, id) : id;
}
