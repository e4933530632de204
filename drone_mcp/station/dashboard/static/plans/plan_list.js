// The plans that are open, and those that were.

import { get, mayOperate } from "../lib/api.js";
import { h, render } from "../lib/dom.js";
import { dateAndTime, duration, minutes } from "../lib/format.js";
import { authored, badge, empty, heading, link, PAGE_SIZE, pager, panel, table } from "../lib/widgets.js";
import { live, onChange, onRevision, OPEN, secondsUntil } from "../live.js";

const CLOSED = ["dispatched", "rejected", "expired"];

export const timeLeft = (plan) => minutes(secondsUntil(plan.expires_at));

export const openPlans = () => [...live.plans].sort((a, b) => OPEN.indexOf(a.status) - OPEN.indexOf(b.status));

export const vehicleList = ({ vehicles }) => (vehicles.length > 4 ? `${vehicles.length} vehicles` : vehicles.join(", "));

export const ownMissionLink = () => mayOperate() && h("a", { class: "button", href: "#/file" }, "Fly a mission file…");

const columns = {
  Plan: (plan) => h("div", { class: "clamp" }, link(`plans/${plan.id}`, authored(plan.name))),
  Status: (plan) => badge(plan.status),
  Proposer: (plan) => plan.proposer,
  Kind: (plan) => plan.kind,
  Vehicles: vehicleList,
  "#Duration": (plan) => duration(plan.preview.duration_s),
};

export function showPlans(page) {
  const [open, closed] = [h("div"), h("div")];
  render(page.element, heading("Plans", ownMissionLink()), open, closed);
  onChange(page.signal, () => {
    const rows = live.plans.length
      ? table("Open plans", openPlans(), { ...columns, "#Time left": timeLeft })
      : empty("No plan is open. When an agent proposes a flight, it appears here.");
    render(open, panel("Open", rows));
  });

  let offset = 0;
  const turn = (to) => {
    offset = to;
    refresh();
  };
  const refresh = page.refreshEvery(10000, async () => {
    const plans = await get("/api/mission-plans", { status: CLOSED, offset, limit: PAGE_SIZE });
    const rows = table("Earlier plans", plans.items, { ...columns, "#Proposed": (plan) => dateAndTime(plan.created_at) });
    render(closed, plans.total > 0 && panel("Earlier", rows, pager(plans, offset, turn)));
  });
  onRevision(page.signal, refresh);
}
