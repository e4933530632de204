// The bar at the top, and the warning that what is shown is out of date.

import { landAll } from "./fleet/stops.js";
import { post, session } from "./lib/api.js";
import { h, render } from "./lib/dom.js";
import { duration, timeOfDay } from "./lib/format.js";
import { attempt } from "./lib/notices.js";
import { button } from "./lib/widgets.js";
import { isStale, live, onChange } from "./live.js";

const SECTIONS = ["Live", "Plans", "Missions", "Tasks", "Workers", "Costs", "Audit"];
const sections = () => (["viewer", "operator"].includes(session.me.role) ? SECTIONS : SECTIONS.slice(0, 3));

export function showFrame(signal) {
  const draw = () => {
    const waiting = live.plans.filter((plan) => plan.status === "pending_approval").length;
    const stale = isStale();
    document.body.toggleAttribute("data-stale", stale);
    document.title = `${stale ? "STALE · " : ""}${waiting ? `(${waiting}) ` : ""}${live.site.name} · drone_mcp`;
    render(document.querySelector("#top"), bar(waiting));
    render(document.querySelector("#stale"), stale && staleWarning());
  };
  onChange(signal, draw);
  addEventListener("hashchange", () => setTimeout(draw), { signal });
}

const bar = (waiting) => [
  // First in the page, so that it is the keyboard's first stop.
  button("Land all", landAll, { class: "danger land-all" }),
  button("Skip to content", () => document.querySelector("main").focus(), { class: "skip" }),
  h("div", { class: "site" }, [
    h("img", { src: "/static/icon.svg", alt: "drone_mcp", width: 32, height: 32 }),
    h("div", [
      h("strong", live.site.name),
      h("span", { class: live.site.simulated ? "world" : "world real" }, live.site.simulated ? "Simulation" : "Real aircraft"),
    ]),
  ]),
  h("nav", { "aria-label": "Sections" }, sections().map((name) => tab(name, name === "Plans" && waiting))),
  account(session.me),
];

function tab(name, waiting) {
  const section = name.toLowerCase();
  const current = document.body.dataset.section === section;
  return h("a", { href: `#/${section}`, "aria-current": current && "page" }, [
    name,
    waiting > 0 && h("span", { class: "count" }, waiting, h("span", { class: "unseen" }, " waiting")),
  ]);
}

function account(me) {
  if (me.auth === "open") return h("div", { class: "account" }, h("span", "Open mode: no sign-in"));
  const signOut = () => attempt("Sign out", () => post("/api/session", {}, { method: "DELETE" }).then(session.onEnded));
  const who = me.name === me.role ? me.name : `${me.name} (${me.role})`;
  return h("div", { class: "account" }, h("span", { title: who }, who), button("Sign out", signOut));
}

const staleWarning = () => [
  h("strong", "STALE: no contact with the station"),
  h("span", [
    `Everything here is from ${timeOfDay(live.heardAt)}`,
    // A screen reader would read the whole warning out again every second.
    h("span", { "aria-hidden": "true" }, `, ${duration((Date.now() - live.heardAt) / 1000)} ago`),
    ". Vehicles may have moved, and a stop from this page may not arrive. ",
    live.problem,
  ]),
];
