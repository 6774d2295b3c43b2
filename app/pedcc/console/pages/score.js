// Send labelled photos to be scored, and never learned.
import { call, everything } from "../api.js";
import { fill, h } from "../dom.js";
import { acceptDrops, chooser } from "../files.js";
import { open, visit } from "../state.js";
import { tar } from "../tar.js";
import { field, heading, notice, nothingTaught } from "../widgets.js";
import { readingOptions } from "./source.js";

export async function scorePage() {
  const title = heading("Score", "See how it does on photos that it was not taught. Nothing is learned from them.");
  if (!(await everything("classes", {}, 1)).length) return [title, nothingTaught()];
  const tolerance = h("input", { type: "number", min: 0.01, max: 50, step: "any", value: 1, required: true });
  const [status, left] = [h(".stack.tight"), visit()];
  let sending = false;

  async function send(entries, options = {}) {
    if (sending || !entries.length || !tolerance.reportValidity()) return;
    const [body, bar] = [new FormData(), h("progress", { "aria-label": "Upload" })];
    body.append("options", JSON.stringify(options));
    const { loose = [], inside } = Object.groupBy(entries, ({ path }) => (path.includes("/") ? "inside" : "loose"));
    if (inside) body.append("archive", tar(inside), "Photos");
    for (const { file } of loose) body.append("archive", file);
    sending = true;
    fill(status, h("strong", {}, "Sending…"), bar);
    try {
      const onProgress = (value, max) => Object.assign(bar, { max, value });
      const task = await call("POST", "evaluations", { body, query: { max_error: tolerance.value / 100 }, onProgress });
      if (!left.aborted) open("tasks", task.id);
    } catch (error) {
      fill(status, notice("bad", error.message), readingOptions(error.detail, options, () => send(entries, options)));
    }
    sending = false;
  }

  return [
    title,
    h(".columns", {}, field("Of 100 answers that are accepted without asking, how many may be wrong?", tolerance)),
    acceptDrops(h(".card.drop.stack.tight", {},
      h("h2", {}, "Drop a folder or an archive of test photos here"),
      h("p.soft", {}, "It holds a folder for each class. Photos from other days tell most."),
      h(".row", {}, chooser("Choose a folder", { webkitdirectory: true }, send), chooser("Choose archives", { multiple: true }, send))), send),
    status,
  ];
}
