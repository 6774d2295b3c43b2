// One task, from its progress to its report.
import { call, follow, isRunning } from "../api.js";
import { confirmLoss } from "../dialog.js";
import { fill, h, percent, some, tally } from "../dom.js";
import { open, refresh, replace, session } from "../state.js";
import { button, card, figure, heading, notice, skippedFiles, toast } from "../widgets.js";
import { doing, isUndoable, outcome, plain } from "../words.js";
import { report } from "./report.js";

const STAGES = { embedding: "looking at the photos", "training the experts": "learning the classes again", "waiting for the gateways": "switching over" };

export async function taskPage(id) {
  const path = `tasks/${encodeURIComponent(id)}`;
  const task = await call("GET", path);
  if (task.collection !== session.collection) return void replace("tasks", id, task.collection);
  const account = [task.warnings.map((warning) => notice("warn", plain(warning))), task.skipped.length > 0 && card(null, skippedFiles(task.skipped))];
  if (isRunning(task)) {
    const consequence = ["rebuild", "tuning"].includes(task.kind) ? "The collection stays as it is." : "Its upload is kept for seven days, so it can be retried.";
    const cancel = button(".danger", "Cancel the task", () => confirmLoss("Cancel this task?", consequence, "Stop it", () => call("POST", `${path}/cancel`)));
    return [heading(doing(task), some(task.classes, 8), cancel), progress(task), account];
  }
  if (task.status !== "succeeded") {
    const retry = button("", "Retry", () => call("POST", `${path}/retry`).then(refresh));
    return [heading(task.status === "failed" ? "The task failed" : "The task was cancelled", "Nothing was changed.", retry), task.error && notice("bad", plain(task.error)), account];
  }
  if (isUndoable(task) && !task.in_effect) return heading("This task no longer counts", `It was undone, or its photos have gone since. It had: ${outcome(task)}.`);
  const next = task.kind !== "evaluate" && button(".primary", "Try it", () => open("try"));
  return [heading(outcome(task), some(task.classes, 8), undoButton("", task), next), account, await results(task, path)];
}

export function undoButton(style, task, description) {
  async function undo() {
    const consequence = "What it taught stops counting, and what it replaced, moved or removed counts again. Other tasks stay. History can bring it back.";
    if (!(await confirmLoss("Undo this task?", consequence, "Undo it", () => call("POST", `admin/tasks/${task.id}/undo`)))) return;
    toast("Undone.");
    refresh();
  }
  return session.role === "admin" && isUndoable(task) && task.in_effect && button(style, "Undo", undo, description);
}

async function results(task, path) {
  if (task.kind === "rebuild") return h("p.soft", {}, "To go back, restore the version before it in History.");
  if (task.kind === "change") return h("p.soft", {}, `This made version ${task.version}.`);
  const { accepted, already_taught: held, relabelled, removed } = task;
  const counts = task.kind === "learn" && held + relabelled + removed > 0 && notice("note", tally(accepted - relabelled, held, relabelled, removed));
  try {
    const found = await call("GET", `${path}/report`);
    return found.tuning ? tuning(found.tuning) : [counts, report(task, found)];
  } catch (error) {
    if (error.status !== 409) throw error;
    return [counts, h("p.soft", {}, error.message)]; // it has expired
  }
}

function tuning({ before, after, published, summary }) {
  if (!before) return notice("note", summary);
  const speed = ({ images_per_second: rate }) => Math.round(rate).toLocaleString();
  return [
    notice(published ? "good" : "note", published ? "It now answers with what it has learned from your photos." : "The result was not clearly better, so nothing has changed."),
    h(".figures", {},
      figure(`${percent(before.accuracy)} → ${percent(after.accuracy)}`, "right, before and after"),
      figure(`${speed(before)} → ${speed(after)}`, "photos a second, before and after")),
    h("p.soft", {}, summary),
  ];
}

function progress(task) {
  const element = h(".card.stack.tight");
  function draw({ progress: { stage, done, total, epoch, seconds_left: left } }) {
    const [now, details] = [STAGES[stage] ?? stage, [epoch && `round ${epoch}`, left >= 2 && `${duration(left)} left`]];
    fill(element,
      h(".row.apart", {}, h("strong", { role: "status" }, `${now[0].toUpperCase()}${now.slice(1)}…`), h("span.soft", {}, details.filter(Boolean).join(" · "))),
      h("progress", { "aria-label": now, ...(done && total && { max: total, value: done }) }));
  }
  follow(task, draw).then(
    (ended) => ended && refresh(),
    (error) => fill(element, notice("bad", error.message), h("", {}, button("", "Try again", refresh))));
  return element;
}

const duration = (seconds) => (seconds < 90 ? `${Math.round(seconds)} s` : `${Math.round(seconds / 60)} min`);
