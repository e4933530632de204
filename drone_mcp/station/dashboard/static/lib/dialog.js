// Asks for a few values. The dialog is not modal: the stop buttons must stay within reach.

import { h, render } from "./dom.js";
import { button } from "./widgets.js";

// `submit` gets the form's values. When it throws, the dialog stays open and shows why.
// Without an `action` there is nothing to submit. Returns a signal that aborts when it closes.
export function ask({ title, body, action, danger = false, submit }) {
  closeDialog();
  const closed = new AbortController();
  const opener = document.activeElement;
  const problem = h("div", { role: "alert" });
  const send = h("button", { class: danger ? "danger" : "primary" }, action);
  const onsubmit = async (event) => {
    event.preventDefault();
    send.disabled = true;
    try {
      await submit(Object.fromEntries(new FormData(event.target)));
      dialog.close();
    } catch (error) {
      render(problem, h("p", { class: "callout bad" }, error.message));
    } finally {
      send.disabled = false;
    }
  };
  const dialog = h("dialog", { "aria-labelledby": "dialog-title" }, [
    h("form", { class: "stack", onsubmit }, [
      h("h2", { id: "dialog-title" }, title),
      body,
      problem,
      h("div", { class: "row end" }, button(action ? "Cancel" : "Close", () => dialog.close()), action && send),
    ]),
  ]);
  dialog.addEventListener("keydown", (event) => event.key === "Escape" && dialog.close());
  dialog.onclose = () => {
    closed.abort();
    dialog.remove();
    if (!document.querySelector("dialog")) opener?.focus();
  };
  document.querySelector("#stage").append(dialog);
  dialog.show();
  return closed.signal;
}

export function closeDialog() {
  const dialog = document.querySelector("dialog");
  dialog?.close();
  dialog?.remove();
}
