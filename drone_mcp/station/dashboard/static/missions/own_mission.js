// An operator's own mission from a file: previewed first, then flown after the same checks.

import { post } from "../lib/api.js";
import { h, render } from "../lib/dom.js";
import { attempt } from "../lib/notices.js";
import { button, callout, field, panel } from "../lib/widgets.js";
import { live } from "../live.js";
import { Player } from "../map/player.js";
import { checks, figures, flightOf } from "../plans/preview.js";

const NO_FLIGHT = { planned: {}, duration: 0, traffic: true };

export function showOwnMission(page) {
  const player = new Player(page.signal, "Map of the mission in the file");
  const file = h("input", { type: "file", onchange: preview });
  const vehicle = h("select", { onchange: preview }, live.site.pads.map((pad) => h("option", pad.vehicle)));
  const [verdict, details] = [h("div", { class: "stack", role: "status" }), h("div", { class: "stack" })];
  const form = h("section", { class: "panel stack" }, [
    h("h1", "Fly a mission file"),
    field("Mission file", file, "JSON or YAML, a QGroundControl .plan, or a waypoint file"),
    field("Vehicle", vehicle, "For a file that names none"),
    verdict,
  ]);
  render(page.element, h("div", { class: "split" }, player.element, h("div", { class: "side stack" }, form, details)));
  player.show(NO_FLIGHT);

  let latest;
  async function preview() {
    const turn = (latest = Symbol());
    const [chosen] = file.files;
    player.show(NO_FLIGHT);
    render(details);
    render(verdict, chosen && h("p", { class: "muted" }, "Checking…"));
    if (!chosen) return;
    try {
      const content_base64 = await base64(chosen);
      const checked = await post("/api/mission-files", { name: chosen.name, content_base64, vehicle: vehicle.value });
      if (turn === latest) show(checked);
    } catch (error) {
      if (turn === latest) render(verdict, callout("bad", error.message));
    }
  }

  function show({ mission, clear, preview }) {
    const fly = () =>
      attempt("Fly", async () => {
        await post("/api/missions", mission);
        location.hash = "#/live";
      });
    player.show({ ...flightOf(preview), traffic: true });
    render(details, figures(preview));
    render(verdict, [
      checks(preview, player),
      h("div", { class: "row fill" }, button("Fly now", fly, { class: "primary", disabled: !clear })),
      clear && h("p", { class: "muted" }, "It is checked once more, and takes off at once under your name."),
    ]);
  }
}

function base64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
    reader.onerror = () => reject(new Error(`${file.name} cannot be read. Choose it again.`));
    reader.readAsDataURL(file);
  });
}
