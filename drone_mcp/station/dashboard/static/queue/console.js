// What workers and their models are doing, as it happens.

import { address } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { timeOfDay } from "../lib/format.js";

const KEPT_LINES = 500;
const RECONNECT_MS = 1000;

// A browser has six connections to the station, and a stop must always find one free. So a page
// opens one stream however many consoles it shows, and a hidden tab opens none.
export function followEvents(signal, filter, received) {
  let source = null;
  let after;
  const connect = () => {
    source?.close();
    if (signal.aborted || document.hidden) return;
    const opened = new EventSource(address("/api/fleet/console", { ...filter, after }));
    opened.onmessage = (message) => {
      after = message.lastEventId;
      received(JSON.parse(message.data));
    };
    // Left to itself, a browser gives up for good at a proxy's first 502.
    opened.onerror = () => {
      opened.close();
      setTimeout(() => source === opened && connect(), RECONNECT_MS);
    };
    source = opened;
  };
  document.addEventListener("visibilitychange", connect, { signal });
  signal.addEventListener("abort", connect);
  connect();
}

// Arguments and results are long, and would bury what the model says. A press unfolds one.
const toolUse = (text) => h("details", { class: "tool" }, h("summary", h("bdi", text)));

export class ConsoleLog {
  #following = true;

  constructor(label) {
    const quiet = { role: "log", "aria-live": "off" };
    this.element = h("div", { class: "console", tabindex: 0, "aria-label": label, ...quiet });
    this.element.onscroll = () => {
      const { scrollHeight, scrollTop, clientHeight } = this.element;
      this.#following = scrollHeight - scrollTop - clientHeight < 60;
    };
    new ResizeObserver(() => this.#follow()).observe(this.element);
  }

  add(event) {
    const [family, kind] = event.type.split(".");
    const failure = ["failed", "error", "dead_letter", "warning"].includes(kind);
    this.element.append(
      h("div", { class: "line", "data-family": family, "data-failure": failure }, [
        h("time", timeOfDay(event.time)),
        h("span", { class: "type" }, event.type),
        kind.startsWith("tool_") ? toolUse(event.text) : h("bdi", { class: family === "model" && "authored" }, event.text),
      ]),
    );
    if (this.element.children.length > KEPT_LINES) this.element.firstChild.remove();
    this.#follow();
  }

  #follow() {
    if (this.#following) this.element.scrollTop = this.element.scrollHeight;
  }
}
