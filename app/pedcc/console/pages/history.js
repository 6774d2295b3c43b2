// One timeline of tasks and other changes, which follows the service.
import { call, everything, isRunning, pause } from "../api.js";
import { confirmLoss } from "../dialog.js";
import { fill, h, when } from "../dom.js";
import { download } from "../files.js";
import { address, kept, refresh, session, visit } from "../state.js";
import { actions, button, details, heading, nothingTaught, toast } from "../widgets.js";
import { gist, isUndoable, plain, sender } from "../words.js";
import { experts } from "./experts.js";
import { undoButton } from "./task.js";

const PAGE = 50;

/** Newest first, each with a task, a version or both. */
async function timeline(most) {
  const [tasks, versions] = await Promise.all([everything("tasks", {}, most + 1), session.role === "admin" ? everything("admin/versions", {}, most + 1) : []]);
  const [byId, made] = [new Map(tasks.map((task) => [task.id, task])), new Set(versions.map((version) => version.task_id))];
  return [
    ...versions.map((version, index) => ({ version, task: byId.get(version.task_id), time: version.created_at, isCurrent: index === 0 })),
    ...tasks.filter((task) => !made.has(task.id)).map((task) => ({ task, time: task.ended_at ?? task.created_at })),
  ].sort((a, b) => new Date(b.time) - new Date(a.time));
}

export async function historyPage() {
  const [shown, signal, list] = [kept("history", () => ({ most: PAGE })), visit(), h(".card")];
  let entries = await timeline(shown.most);

  function draw() {
    const older = button(".quiet", "Show older", () => {
      shown.most += PAGE;
      refresh();
    });
    fill(list, entries.length ? [h("ol.entries", {}, entries.slice(0, shown.most).map((entry) => line(entry, entries))), entries.length > shown.most && older] : nothingTaught());
  }

  async function keepUp() {
    await pause(entries.some(({ task }) => task && isRunning(task)) ? 1 : 4);
    if (signal.aborted || !list.isConnected) return;
    const [before, latest] = [entries, await timeline(shown.most).catch(() => entries)];
    entries = latest;
    if (JSON.stringify(before) !== JSON.stringify(latest)) draw();
    keepUp();
  }

  draw();
  keepUp();
  const isAdmin = session.role === "admin" && entries.length > 0;
  return [
    heading("History", "Who changed what. A task can be undone alone, and an earlier state brought back whole.", isAdmin && button("", "Export for offline use", exportModel)),
    list,
    isAdmin && details("Details", experts),
  ];
}

function line({ task, version, time, isCurrent }, entries) {
  const said = task ? gist(task) : plain(version.change).replace(/^Undid the task (\w+)\.$|^Removed the expert (\w+)\.$/, (_, id, expert) => {
    const undone = entries.find((entry) => entry.task && (entry.task.id === id || entry.task.expert_id === expert))?.task;
    return undone ? `Undid “${gist(undone)}”` : "Undid an earlier task.";
  });
  const isUndone = task && isUndoable(task) && !task.in_effect;
  const state = isUndone ? "undone" : task?.status !== "succeeded" && task?.status;
  const who = task ? sender(task) : !version.task_id && "the admin key";
  return h("li.row.apart", {},
    h(".what", {},
      h(isUndone ? "s" : "span", {}, task ? h("a", { href: address("tasks", task.id) }, said) : said), " ", state && h(`span.badge.${state}`, {}, state),
      h("p.soft", {}, when(time), [who, version && `version ${version.version}`].filter(Boolean).map((part) => ` · ${part}`))),
    actions(
      task && undoButton(".quiet", task, `Undo ${said}`),
      isCurrent ? h("span.badge.good", {}, "now") : version?.restorable && button(".quiet", "Restore", () => restore(version.version), `Restore version ${version.version}`)));
}

async function restore(version) {
  const consequence = "Its classes, photos and settings come back as they were then, so later changes to any of them stop counting. They stay in the history, so this can be undone too.";
  if (!(await confirmLoss(`Restore version ${version}?`, consequence, "Restore", () => call("POST", `admin/versions/${version}/restore`)))) return;
  toast(`Restored version ${version}.`);
  refresh();
}

async function exportModel() {
  const name = `${session.collection}.onnx`;
  toast("Exporting. This takes about half a minute…", "note");
  download(await call("GET", "export"), name);
  toast(`Saved ${name}.`);
}
