// The list of tasks, and one task from its progress to its report.
import { call, follow, refresh, session } from "../api.js";
import { confirmLoss } from "../dialog.js";
import { count, fill, h, some, tally, when } from "../dom.js";
import { button, card, heading, notice, nothingTaught, skippedFiles, table, toast } from "../widgets.js";
import { report } from "./report.js";

const badge = (task) => h(`span.badge.${task.status}`, {}, task.status);
const isNothingNew = (task) => task.kind === "learn" && task.status === "succeeded" && !task.expert_id && !task.removed;
const learned = (task) => `${count(task.classes.length, "class")} from ${count(task.accepted, "image")}`;

function changes({ relabelled, removed }) {
  if (!relabelled) return `Removed ${count(removed, "image")}`;
  return `Relabelled ${count(relabelled, "image")}${removed ? ` and removed ${removed.toLocaleString()}` : ""}`;
}

/** What a task did, once it has succeeded. */
function outcome(task) {
  if (task.kind === "evaluate") return `Evaluation of version ${task.version}`;
  if (task.kind === "rebuild") return `Rebuilt as version ${task.version}`;
  if (task.kind === "tuning") return "The tuning has ended";
  if (isNothingNew(task)) return "Nothing new";
  if (task.kind === "change" || (task.removed && !task.accepted)) return changes(task);
  if (!task.accepted) return `Learned ${count(task.classes.length, "class")} again`;
  // `classes` also has those that gained nothing.
  return `Learned ${task.already_taught ? count(task.accepted, "image") : learned(task)}`;
}

function gist(task) {
  const plainly = task.kind === "learn" && (task.accepted || task.status !== "succeeded");
  const what = { evaluate: "Evaluation", rebuild: "Rebuild", tuning: "Tuning" }[task.kind] ?? (!plainly && outcome(task));
  return [what, some(task.classes)].filter(Boolean).join(": ");
}

export async function tasksPage() {
  const list = h(".card");
  const tasks = [];
  async function extend(query) {
    const page = await call("GET", "tasks", { query });
    tasks.push(...page.items);
    const rows = table(["Sent", "Status", "Classes", "Images", "Version"], tasks, (task) => [
      h("a", { href: `#/tasks/${task.id}` }, when(task.created_at)),
      badge(task),
      gist(task),
      task.accepted.toLocaleString(),
      task.version,
    ], tasks.length);
    fill(list, rows, page.next && button(".quiet", "Show older", () => extend({ cursor: page.next })));
  }
  await extend({});
  return [heading("Tasks", "Every batch that was sent, every change to images, every rebuild and every tuning."), tasks.length ? list : nothingTaught()];
}

export async function taskPage(id) {
  const path = `tasks/${encodeURIComponent(id)}`;
  const task = await call("GET", path);
  const account = [task.warnings.map((warning) => notice("warn", warning)), task.skipped.length > 0 && card(null, skippedFiles(task.skipped))];
  if (task.status === "succeeded") {
    const mayUndo = session.role === "admin" && ["learn", "change"].includes(task.kind) && !isNothingNew(task);
    const next = task.kind !== "evaluate" && button(".primary", "Try it", () => (location.hash = "#/try"));
    const title = heading(outcome(task), some(task.classes, 8), mayUndo && button("", "Undo", () => undo(task)), next);
    return [title, account, await results(task, path)];
  }
  if (task.status === "failed" || task.status === "cancelled") {
    const retry = button("", "Retry", () => call("POST", `${path}/retry`).then(refresh));
    return [heading(task.status === "failed" ? "The task failed" : "The task was cancelled", "Nothing was changed.", retry),
      task.error && notice("bad", task.error), account];
  }
  const cancel = button(".danger", "Cancel the task", () =>
    confirmLoss("Cancel this task?", ["rebuild", "tuning"].includes(task.kind) ? "The collection stays as it is." : "Its upload is kept for seven days, so it can be retried.", "Stop it", () => call("POST", `${path}/cancel`)));
  const doing = { rebuild: "Rebuilding", tuning: "Tuning the encoder" }[task.kind] ?? `${task.kind === "learn" ? "Learning" : "Scoring"} ${learned(task)}`;
  return [heading(doing, some(task.classes, 8), cancel), progress(task), account];
}

async function results(task, path) {
  if (task.kind === "rebuild") return h("p.soft", {}, "To go back, restore the version before it in History.");
  if (task.kind === "change") return h("p.soft", {}, `This made version ${task.version}.`);
  const { accepted, already_taught: held, relabelled, removed } = task;
  const counts = task.kind === "learn" && held + relabelled + removed > 0 && notice("note", tally(accepted - relabelled, held, relabelled, removed));
  try {
    const found = await call("GET", `${path}/report`);
    return found.tuning ? notice("note", found.tuning.summary) : [counts, report(task, found)];
  } catch (error) {
    if (error.status !== 409) throw error;
    return [counts, h("p.soft", {}, error.message)]; // it has expired
  }
}

async function undo(task) {
  let made;
  const consequence = "What it taught stops counting, and what it replaced, moved or removed counts again. Other tasks stay. History can bring it back.";
  const action = async () => (made = await call("POST", `admin/tasks/${task.id}/undo`, { query: { collection: task.collection } }));
  if (!(await confirmLoss("Undo this task?", consequence, "Undo it", action))) return;
  toast(`Undone. This is version ${made.version}.`);
  location.hash = "#/history";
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
