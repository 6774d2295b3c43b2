// The experts, and removing one.
import { call, everything } from "../api.js";
import { ask } from "../dialog.js";
import { h, percent, some, when } from "../dom.js";
import { address, refresh } from "../state.js";
import { actions, button, card, table, toast } from "../widgets.js";

export async function experts() {
  const rows = table(["Taught", "Classes", "Kind", "Images", "Accuracy", "Size", ""], (await everything("admin/experts")).reverse(), (expert) => [
    h("a", { href: address("tasks", expert.task_id) }, when(expert.created_at)),
    some(expert.classes),
    h("span.badge", {}, expert.architecture),
    expert.images.toLocaleString(),
    percent(expert.architecture === "correction" ? null : expert.metrics.accuracy),
    `${(expert.size / 1e6).toFixed(expert.size < 1e5 ? 2 : 1)}\u00a0MB`,
    actions(button(".quiet.danger", "Remove", () => remove(expert), `Remove the expert for ${some(expert.classes)}`)),
  ]);
  return card("Experts", h("p.soft", {}, "A task that brings new photos makes one. Removing it undoes that task alone."), rows);
}

async function remove(expert) {
  const removed = await ask({
    title: "Remove this expert?",
    verb: "Remove",
    danger: true,
    content: [
      h("p", {}, `What it learned about ${some(expert.classes)} will no longer count. Restoring an earlier version brings it back.`),
      h("label.row", {}, h("input", { type: "checkbox", name: "purge" }), "Also erase it, with the photos that only its task sent. This cannot be undone."),
    ],
    action: (form) => call("DELETE", `admin/experts/${expert.id}`, { query: { purge: form.has("purge") } }),
  });
  if (!removed) return;
  toast("Removed.");
  refresh();
}
