// Ask about photos or what the camera sees, and correct a wrong answer.
import { call, everything, follow, pause } from "../api.js";
import { openCamera } from "../camera.js";
import { fill, h, percent } from "../dom.js";
import { acceptDrops, chooser } from "../files.js";
import { labelForm } from "../labels.js";
import { picture } from "../pictures.js";
import { session, visit } from "../state.js";
import { button, gallery, heading, notice, nothingTaught, toast } from "../widgets.js";
import { shown } from "./editing.js";
import { setRegion } from "./rebuilding.js";
import { stage, typedRegion } from "./stage.js";

const AT_ONCE = 3; // requests

export async function tryPage() {
  const [mayTeach, signal] = [session.role !== "predict", visit()];
  const labels = mayTeach ? (await everything("classes")).map(({ label }) => label) : [];
  const title = heading("Try", "See what it makes of photos. Drag over one to ask about a part of it.");
  if (mayTeach && !labels.length) return [title, nothingTaught()];

  // A shot is {file, caption, prediction or error}.
  let [shots, current, region, camera] = [[], null, null, null];
  const view = stage(useRegion);
  const [controls, result, strip] = [h(".stack.tight"), h(".stack", { "aria-live": "polite" }), h(".stack")];
  // Outside the result, which may be drawn again while a label is being typed.
  const other = labelForm("Something else?", "Teach it", labels, correct);

  async function recognise(shot) {
    const asked = (shot.asked = call("POST", "predict", { body: shot.file, query: { top_k: 5, heatmap: true, trial: true, region: region?.join() } }));
    const [prediction, error] = await asked.then((answer) => [answer], (failure) => [null, failure]);
    if (asked !== shot.asked) return;
    Object.assign(shot, { prediction, error });
    fill(shot.caption, prediction ? verdict(prediction) : "Not read");
    if (shot === current) draw();
  }

  function recogniseAll() {
    const [own, waiting] = [shots, shots.values()];
    return Promise.all(Array.from({ length: AT_ONCE }, async () => {
      for (const shot of waiting) if (own === shots && !signal.aborted) await recognise(shot);
    }));
  }

  function select(shot) {
    current = shot;
    view.show(picture("img", shot.file, shot.file.name));
    draw();
  }

  function take(entries) {
    if (!entries.length) return;
    camera?.stop();
    shots = entries.map(({ file }) => ({ file, caption: h("strong.label", {}, "…") }));
    fill(strip, shots.length > 1 && gallery(shots, (shot) => button(".tile", [picture("img.photo", shot.file, shot.file.name), shot.caption], () => select(shot))));
    select(shots[0]);
    recogniseAll();
  }

  async function followCamera() {
    const own = (camera = await openCamera());
    [shots, current] = [[], null];
    fill(strip);
    view.show(own.video);
    draw();
    while (own.isOn()) {
      const shot = { file: await own.take().catch(() => null), caption: h("") };
      if (!shot.file) break; // it was stopped meanwhile
      await recognise(shot);
      if (!own.isOn()) break;
      current = shot;
      draw();
      await pause(shot.error ? 1 : 0.1);
    }
  }

  function useRegion(chosen) {
    region = chosen;
    recogniseAll();
    draw();
  }

  async function correct(label, shot = current) {
    const body = new FormData();
    body.append("label", label);
    body.append("files", shot.file, "photo");
    toast(`Teaching it as ${label}…`, "note");
    const task = await follow(await call("POST", "tasks", { body }));
    if (!task) return;
    if (task.status !== "succeeded") throw new Error(task.error ?? "The task was cancelled.");
    const done = task.accepted ? `${task.relabelled ? "Moved to" : "Taught as"} ${label}.` : `This photo was already taught as ${label}.`;
    toast([done, ...task.warnings].join(" "), task.warnings.length ? "warn" : "good");
    await recogniseAll();
  }

  function draw() {
    const [live, { prediction, error }] = [camera?.isOn(), current ?? {}];
    // Teaching takes the collection's region, which is not what was asked about.
    const mayCorrect = mayTeach && !live && !region && Boolean(prediction);
    view.mark(region ?? prediction?.region, prediction?.anomaly);
    other.hidden = !mayCorrect;
    fill(result, prediction ? answer(prediction, mayCorrect && correct) : error ? notice("bad", error.message)
      : h("p.soft.empty", {}, current || live ? "Looking…" : "The answer will appear here."));
    // The camera's answers come several times a second, and must not take a button from under a finger.
    const state = [live, region, view.element.hidden].join();
    if (controls.dataset.state !== state) drawControls(live);
    controls.dataset.state = state;
  }

  function drawControls(live) {
    fill(controls, view.element.hidden && h("h2", {}, "Drop or paste photos here"), h(".row", {},
      chooser("Choose photos", { multiple: true }, take),
      live ? button(".primary", "Take the photo", async () => take([{ file: await camera.take() }])) : button("", "Camera", followCamera),
      !view.element.hidden && button(".quiet", "Region", async () => useRegion(await typedRegion(region))),
      region && button(".quiet", "Whole photo", () => useRegion(null)),
      region && session.role === "admin" && button(".quiet", "Always use this region", () => setRegion(region))));
  }

  addEventListener("paste", (event) => take([...event.clipboardData.files].map((file) => ({ file }))), { signal });
  draw();
  return [title, h(".columns.trying", {}, acceptDrops(h(".card.drop.stack.tight", {}, view.element, controls), take), h(".card.stack", {}, result, other)), strip];
}

const verdict = ({ unknown, anomaly, label }) => (unknown ? (anomaly ? "Unusual" : "Unknown") : label);

function answer(prediction, correct) {
  const { unknown, anomaly, accepted, group, metadata } = prediction;
  const badges = [
    accepted !== null && h(`span.badge.${accepted ? "good" : "warn"}`, {}, accepted ? "accepted" : "ask"),
    anomaly && h(`span.badge.${anomaly.score > anomaly.threshold ? "bad" : "good"}`, {}, `${percent(anomaly.score / anomaly.threshold)} of the limit`),
    !unknown && group && h("span.badge.label", {}, `${group.label} ${percent(group.confidence)}`),
    !unknown && Object.entries(metadata).map(([name, value]) => h("span.badge.label", {}, `${name}: ${shown(value)}`)),
  ];
  const candidates = prediction.top.map(({ label, confidence, cosine }, rank) => h(".candidate", {},
    h("span.label", {}, label),
    h("span.soft", {}, confidence === null ? `likeness ${cosine.toFixed(2)}` : percent(confidence)),
    correct && (rank > 0 || unknown) ? button(".quiet", "It's this", () => correct(label), `Teach it as ${label}`) : h("span"),
    h("progress", { value: Math.max(0, confidence ?? cosine), "aria-label": label })));
  const why = anomaly ? "This is unlike the good parts, in a way that was not taught." : "This looks like nothing that was taught. The nearest classes are below.";
  return [h(".stack.tight", {}, h("p.verdict", {}, verdict(prediction)), h(".row", {}, badges), unknown && notice("warn", why)), h(".stack.tight", {}, candidates)];
}
