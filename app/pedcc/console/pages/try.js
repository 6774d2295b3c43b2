// Ask about one image, and correct a wrong answer.
import { call, everything, follow, session } from "../api.js";
import { capture } from "../camera.js";
import { fill, h, percent } from "../dom.js";
import { acceptDrops, chooser, picture } from "../files.js";
import { button, field, heading, notice, nothingTaught, toast } from "../widgets.js";

export async function tryPage() {
  const mayTeach = session.role !== "predict";
  const labels = mayTeach ? (await everything("classes")).map(({ label }) => label) : [];
  const title = heading("Try", "See what it makes of a photo.");
  if (mayTeach && !labels.length) return [title, nothingTaught()];

  const subject = h(".stack.tight", {}, h("h2", {}, "Drop or paste a photo here"));
  const result = h(".stack", { "aria-live": "polite" }, h("p.soft.empty", {}, "The answer will appear here."));
  const other = otherLabel(); // outside the result, which may be drawn again while a label is being typed
  let latest;

  async function recognise(file) {
    if (!file) return;
    latest = file;
    fill(subject, picture("img.subject", file, file.name));
    fill(result, h("p.soft.loading.empty", {}, "Looking…"));
    const shown = await call("POST", "predict", { body: file, query: { top_k: 5 } })
      .then((prediction) => answer(prediction, file), (error) => notice("bad", error.message));
    if (latest !== file) return;
    fill(result, shown);
    other.hidden = !mayTeach || !result.querySelector(".verdict");
  }

  async function correct(file, label) {
    const body = new FormData();
    body.append("label", label);
    body.append("files", file, "photo");
    toast(`Teaching it as ${label}…`, "note");
    const task = await follow(await call("POST", "tasks", { body }));
    if (task.status !== "succeeded") throw new Error(task.error ?? "The task was cancelled.");
    toast(task.accepted ? `${task.relabelled ? "Moved to" : "Taught as"} ${label}.` : `This photo was already taught as ${label}.`);
    if (latest === file) await recognise(file);
  }

  function answer(prediction, file) {
    const candidates = prediction.top.map(({ label, confidence, cosine }, rank) => h(".candidate", {},
      h("span.label", {}, label),
      h("span.soft", {}, confidence === null ? `cosine ${cosine.toFixed(2)}` : percent(confidence)),
      mayTeach && (rank > 0 || prediction.unknown) ? button(".quiet", "It's this", () => correct(file, label), `Teach it as ${label}`) : h("span"),
      h("progress", { value: Math.max(0, confidence ?? cosine), "aria-label": label })));
    const verdict = prediction.unknown
      ? [h("p.verdict", {}, "Unknown"), notice("warn", prediction.anomaly ? "This is unlike the good parts, in a way that was not taught." : "This looks like nothing that was taught. The nearest classes are below.")]
      : [h("p.verdict", {}, prediction.label), h(".row", {}, Object.entries(prediction.metadata).map(([name, value]) =>
          h("span.badge", {}, `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`)))];
    return [h(".stack.tight", {}, verdict), h(".stack.tight", {}, candidates)];
  }

  function otherLabel() {
    const input = h("input", { required: true, list: "labels", placeholder: "An old or a new label", maxLength: 255 });
    function onsubmit(event) {
      event.preventDefault();
      correct(latest, input.value).catch((error) => toast(error.message, "bad"));
      input.value = "";
    }
    return h("form.picker", { onsubmit, hidden: true }, field("Something else?", input), h("button", {}, "Teach it"));
  }

  const first = (entries) => recognise(entries[0]?.file);
  document.onpaste = (event) => result.isConnected && recognise(event.clipboardData.files[0]);
  return [
    title,
    h(".columns", {},
      acceptDrops(h(".card.drop.stack", {}, subject, h(".row", {},
        chooser("Choose a photo", {}, first),
        button("", "Camera", () => capture("Take a photo", recognise)))), first),
      h(".card.stack", {}, result, other)),
    h("datalist", { id: "labels" }, labels.map((value) => h("option", { value }))),
  ];
}
