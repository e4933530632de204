// Approving, rejecting and dispatching one plan.

import { mayOperate, post, session } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { attempt, notify } from "../lib/notices.js";
import { authoredBlock, button, callout, field, link } from "../lib/widgets.js";
import { live, OPEN } from "../live.js";

export class Decision {
  // The approval code lives here and nowhere else, so leaving or reloading the page ends it.
  #approval = null;
  #changed;

  constructor(changed) {
    this.#changed = changed;
  }

  show(plan) {
    const reason = plan.reason && authoredBlock(plan.status === "rejected" ? `Rejected by ${plan.decided_by}` : "Why", plan.reason);
    if (plan.status === "dispatched") {
      return callout("busy", `Approved by ${plan.decided_by} and dispatched. `, link(`missions/${plan.mission_id}`, "Open the mission"));
    }
    if (!OPEN.includes(plan.status) || !mayOperate()) return reason;
    const reject = button("Reject…", () => this.#reject(plan));
    if (plan.status === "approved") return this.#approved(plan, reject);
    const own = plan.proposer === session.me.name && session.me.auth !== "open";
    const approvable = plan.status === "pending_approval" && !own;
    const real = live.vehicles.some((vehicle) => plan.vehicles.includes(vehicle.id) && !vehicle.simulated);
    return [
      reason,
      h("div", { class: "row fill" }, [
        button("Approve", () => this.#approve(plan), { class: "primary", disabled: !approvable }),
        reject,
      ]),
      own && h("p", { class: "muted" }, "Nobody approves their own plan. Ask another operator."),
      approvable && real && callout("wait", "This plan flies real aircraft."),
    ];
  }

  // The code comes first, so that a double click on Approve cannot land on Dispatch now.
  #approved(plan, reject) {
    const code = this.#approval?.digest === plan.digest && this.#approval.code;
    const dispatch = () =>
      attempt("Dispatch", async () => {
        await post(`${pathOf(plan)}/dispatch-now`).finally(this.#changed);
        location.hash = "#/live";
      });
    return [
      callout("good stack", [
        h("p", h("strong", `Approved by ${plan.decided_by}. `), code
          ? "Give the agent this code, or dispatch it yourself. The code works once and is shown only now."
          : "Its code was shown once and cannot be shown again."),
        code && h("div", { class: "approval-code" }, h("code", { id: "approval-code" }, code), button("Copy", copyCode)),
      ]),
      h("div", { class: "row fill", "data-key": "dispatch" }, button("Dispatch now", dispatch, { class: "primary" }), reject),
    ];
  }

  #approve(plan) {
    attempt("Approve", async () => {
      try {
        // The digest names what is on the screen, so a plan that has changed since is refused.
        const approval = await post(`${pathOf(plan)}/approve`, { digest: plan.digest });
        this.#approval = { code: approval.approval_code, digest: plan.digest };
      } finally {
        this.#changed();
      }
    });
  }

  #reject(plan) {
    ask({
      title: "Reject this plan",
      body: field("Reason", h("textarea", { name: "reason", rows: 3, maxlength: 1000 }), "The agent reads it, so say what to change."),
      action: "Reject",
      danger: true,
      submit: (body) => post(`${pathOf(plan)}/reject`, body).then(this.#changed),
    });
  }
}

const pathOf = (plan) => `/api/mission-plans/${plan.id}`;

async function copyCode() {
  const element = document.querySelector("#approval-code");
  getSelection().selectAllChildren(element);
  // Browsers offer the clipboard's API only over HTTPS and on localhost.
  const copied = await navigator.clipboard?.writeText(element.textContent).then(() => true, () => false);
  if (copied || document.execCommand("copy")) notify("The code is copied.");
  else notify("The browser would not copy it. The code is selected: copy it yourself.", { failure: true });
}
