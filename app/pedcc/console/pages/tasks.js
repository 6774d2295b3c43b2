// The list of tasks, and one task from its progress to its report.
import { call, follow, refresh } from "../api.js";
import { confirmLoss } from "../dialog.js";
import { count, fill, h, some, when } from "../dom.js";
import { button, card, heading, notice, nothingTaught, skippedFiles, table } from "../widgets.js";
import { report } from "./report.js";

const badge = (task) => h(`span.badge.${task.status}`, {}, task.status);

export async function tasksPage() {
  const list = h(".card");
  const tasks = [];
  async function extend(query) {
    const page = await call("GET", "tasks", { query });
    tasks.push(...page.items);
    const rows = table(["Sent", "Status", "Classes", "Images", "Version"], tasks, (task) => [
      h("a", { href: `#/tasks/${task.id}` }, when(task.created_at)),
      badge(task),
      `${task.kind === "evaluate" ? "Evaluation: " : ""}${some(task.classes)}`,
      task.accepted.toLocaleString(),
      task.version,
    ], tasks.length);
    fill(list, rows, page.next && button(".quiet", "Show older", () => extend({ cursor: page.next })));
  }
  await extend({});
  return [heading("Tasks", "Every batch that was sent, with its report."), tasks.length ? list : nothingTaught()];
}

export async function taskPage(id) {
  const path = `tasks/${encodeURIComponent(id)}`;
  const task = await call("GET", path);
  const what = `${count(task.classes.length, "class")} from ${count(task.accepted, "image")}`;
  const account = [task.warnings.map((warning) => notice("warn", warning)), task.skipped.length > 0 && card(null, skippedFiles(task.skipped))];
  if (task.status === "succeeded") {
    const title = task.kind === "learn" ? `Learned ${what}` : `Evaluation of version ${task.version}`;
    const next = task.kind === "learn" && button(".primary", "Try it", () => (location.hash = "#/try"));
    return [heading(title, some(task.classes, 8), next), account, report(task, await call("GET", `${path}/report`))];
  }
  if (task.status === "failed" || task.status === "cancelled") {
    const retry = button("", "Retry", () => call("POST", `${path}/retry`).then(refresh));
    return [heading(task.status === "failed" ? "The task failed" : "The task was cancelled", "Nothing was changed.", retry),
      task.error && notice("bad", task.error), account];
  }
  const cancel = button(".danger", "Cancel the task", () =>
    confirmLoss("Cancel this task?", "Its upload is kept for seven days, so it can be retried.", "Stop it", () => call("POST", `${path}/cancel`)));
  return [heading(`${task.kind === "learn" ? "Learning" : "Scoring"} ${what}`, some(task.classes, 8), cancel), progress(task), account];
}

function progress(task) {
  const element = h(".card.stack.tight");
  function draw({ progress: { stage, done, total, epoch, loss, seconds_left: left } }) {
    const details = [epoch && `epoch ${epoch}`, loss && `loss ${loss.toFixed(3)}`, left >= 2 && `${duration(left)} left`];
    fill(element,
      h(".row.apart", {}, h("strong", { role: "status" }, `${stage[0].toUpperCase()}${stage.slice(1)}…`), h("span.soft", {}, details.filter(Boolean).join(" · "))),
      h("progress", { "aria-label": stage, ...(done && total && { max: total, value: done }) }));
  }
  follow(task, draw, () => element.isConnected).then(
    (ended) => ended && refresh(),
    (error) => fill(element, notice("bad", error.message), h("", {}, button("", "Try again", refresh))));
  return element;
}

const duration = (seconds) => (seconds < 90 ? `${Math.round(seconds)} s` : `${Math.round(seconds / 60)} min`);
