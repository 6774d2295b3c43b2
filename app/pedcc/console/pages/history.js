// Every version, and going back to one.
import { call, everything, refresh } from "../api.js";
import { confirmLoss } from "../dialog.js";
import { h, when } from "../dom.js";
import { actions, button, card, heading, nothingTaught, table, toast } from "../widgets.js";

export async function historyPage() {
  const versions = await everything("admin/versions");
  const rows = table(["Version", "When", "Change", ""], versions, ({ version, created_at: time, change }) => [
    h("strong", {}, version),
    when(time),
    change,
    actions(version === versions[0].version
      ? h("span.badge.good", {}, "current")
      : button(".quiet", "Restore", () => restore(version), `Restore version ${version}`)),
  ]);
  return [heading("History", "Every change makes a version, and any can be brought back."), versions.length ? card(null, rows) : nothingTaught()];
}

async function restore(version) {
  const consequence = "Later changes stop counting at once. They stay in the history, so this can be undone too.";
  if (!(await confirmLoss(`Restore version ${version}?`, consequence, "Restore", () => call("POST", `admin/versions/${version}/restore`)))) return;
  toast(`Restored version ${version}.`);
  refresh();
}
