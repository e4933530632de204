// Tells the person what came of an action. A failure stays until it is dismissed.

import { h } from "./dom.js";

const SHOWN_MS = 5000;
const MOST = 3;

export function notify(text, { failure = false } = {}) {
  const list = document.querySelector("#notices");
  const notice = h("div", { class: failure ? "notice failure" : "notice", role: failure && "alert" }, [
    h("p", text),
    h("button", { type: "button", "aria-label": "Dismiss", onclick: () => notice.remove() }, "×"),
  ]);
  list.append(notice);
  if (list.children.length > MOST) (list.querySelector(":not(.failure).notice") ?? list.firstChild).remove();
  if (!failure) setTimeout(() => notice.remove(), SHOWN_MS);
}

const running = new Set();

// Runs an action once, however often it is pressed meanwhile, and reports its failure.
export async function attempt(name, action) {
  if (running.has(name)) return;
  running.add(name);
  try {
    await action();
  } catch (error) {
    if (!error.code) reportError(error);
    notify(`${name}: ${error.message}`, { failure: true });
  } finally {
    running.delete(name);
  }
}
