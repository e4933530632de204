// The form for a new task. It is built once, so that refreshing the queue loses no typing.

import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { attempt } from "../lib/notices.js";
import { field, panel } from "../lib/widgets.js";

export function taskForm() {
  const text = (name, attributes) => h("input", { name, maxlength: 200, ...attributes });
  const number = (name, attributes) => h("input", { name, type: "number", ...attributes });
  const onsubmit = (event) => {
    event.preventDefault();
    const values = Object.fromEntries(new FormData(event.target));
    attempt("Queue task", async () => {
      const task = await post("/api/fleet/work-queue", newTask(values));
      location.hash = `#/tasks/${task.id}`;
    });
  };
  const prompt = { name: "prompt", rows: 2, required: true, maxlength: 20000 };
  return panel(
    "New task",
    h("form", { class: "stack", onsubmit }, [
      field(
        "What should be done?",
        h("textarea", { ...prompt, placeholder: "Inspect the north fence line and report." }),
      ),
      h("details", [
        h("summary", "Worker, model, limits and repository"),
        h("div", { class: "fields" }, [
          field("Worker tags", text("tags"), "Separated by commas"),
          field("Priority", number("priority", { min: -1000, max: 1000 }), "Higher goes first"),
          field("Provider", text("provider")),
          field("Model", text("model")),
          field("Cost limit (USD)", number("cost", { min: 0.0001, step: "any" })),
          field("Time limit (minutes)", number("minutes", { min: 0.1, step: "any" })),
          field("Retries", number("retries", { min: 0, max: 100 })),
          field("Repository", text("url", { maxlength: 2000 }), "The report is pushed here"),
          field("Branch", text("branch")),
          field("Credentials name", text("credentials"), "In the worker's store. Not the secret"),
        ]),
      ]),
      h("div", { class: "row" }, [
        h("button", { class: "primary" }, "Queue task"),
        h("span", { class: "muted" }, "A task is not an approval. Every flight comes back to you."),
      ]),
    ]),
  );
}

function newTask(values) {
  const given = (name) => values[name].trim() || undefined;
  const number = (name, factor = 1) => given(name) && factor * Number(values[name]);
  return {
    prompt: values.prompt,
    tags: values.tags.split(",").map((tag) => tag.trim()).filter(Boolean),
    priority: number("priority"),
    preferred_provider: given("provider"),
    preferred_model: given("model"),
    cost_limit_usd: number("cost"),
    time_limit_s: number("minutes", 60),
    max_retries: number("retries"),
    repository: given("url") && {
      url: given("url"),
      branch: given("branch"),
      credentials_ref: given("credentials"),
    },
  };
}
