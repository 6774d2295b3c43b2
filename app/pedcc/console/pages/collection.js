// One collection's settings, its rebuild, its tuning and its deletion.
import { call, refresh, remember, session } from "../api.js";
import { ask, confirmLoss } from "../dialog.js";
import { count, h } from "../dom.js";
import { button, field, select, toast } from "../widgets.js";

const ENCODERS = {
  balanced: "Balanced",
  fast: "Fast: quicker, less accurate",
  accurate: "Accurate: slower, and a larger download",
  dinov2: "DINOv2: for classes that differ in shape",
  none: "None: every task trains a whole network",
};
const SCORINGS = { gated: "Gated cosine (recommended)", cosine: "Plain cosine, as in the paper" };
const KEEPING = { "": "The service's default: usually yes", true: "Yes", false: "No" };
const WHY_KEEP = "Kept photos are stored by the service and in its backups. They can be viewed, exported and learned again on another encoder.";

export async function newCollection() {
  let made;
  await ask({
    title: "New collection",
    verb: "Create",
    content: [
      h("p.soft", {}, "An independent recogniser, with its own classes and history."),
      field("Name", h("input", { name: "name", required: true, pattern: "[A-Za-z0-9][A-Za-z0-9_.\\-]{0,63}", title: "Letters, digits, dots, dashes and underscores" })),
      field("Encoder", select("encoder", { "": "The service's default", ...ENCODERS }, "")),
      field("Keep the photos that it is taught", select("keep", KEEPING, "")),
      h("p.soft", {}, WHY_KEEP),
    ],
    async action(form) {
      const keeping = form.get("keep") && { keep_images: form.get("keep") === "true" };
      made = await call("POST", "admin/collections", { body: { name: form.get("name"), encoder: form.get("encoder") || null, ...keeping } });
      remember({ collection: made.name });
    },
  });
  if (!made) return;
  toast(`Created ${made.name}. It keeps ${made.keep_images ? "the photos that it is taught" : "no photos"}.`);
  history.replaceState(null, "", "#/teach");
  refresh();
}

export function collectionForm(collection) {
  const path = `admin/collections/${collection.name}`;
  const scoring = select("scoring", SCORINGS, collection.scoring);
  const share = collection.unknown_rate === null ? "" : Number((100 * collection.unknown_rate).toPrecision(6));
  const rate = h("input", { type: "number", min: 0, max: 50, step: "any", placeholder: "Automatic", value: share });
  const range = rangeFields(collection.pixel_range);
  const normal = h("input", { maxLength: 255, placeholder: "None", value: collection.normal ?? "" });
  const keep = h("input", { type: "checkbox", checked: collection.keep_images });
  const auto = h("input", { type: "checkbox", checked: collection.tuning === "auto" });

  async function save() {
    if (!rate.reportValidity()) return;
    const body = { scoring: scoring.value, unknown_rate: rate.value === "" ? null : rate.value / 100, ...range.change() };
    // Only when it was changed here, so that an old page cannot erase what was turned on elsewhere.
    if (keep.checked !== collection.keep_images) body.keep_images = keep.checked;
    if (auto.checked !== (collection.tuning === "auto")) body.tuning = auto.checked ? "auto" : "manual";
    if ((normal.value.trim() || null) !== collection.normal) body.normal = normal.value.trim() || null;
    const send = async () => Object.assign(collection, await call("PATCH", path, { body }));
    if (body.keep_images === false) {
      const consequence = "Every photo that it keeps is erased, and this cannot be undone. It still answers and learns, but cannot show or export them, or move to another encoder.";
      if (!(await confirmLoss("Erase the kept photos?", consequence, "Erase for good", send))) return (keep.checked = true);
    } else await send();
    range.saved(collection.pixel_range);
    toast(body.keep_images ? "Saved. Teach earlier photos again to keep those too." : "Saved.");
  }

  async function erase() {
    const consequence = `Its ${count(collection.classes, "class")}, its history and its photos are erased. This cannot be undone.`;
    if (!(await confirmLoss(`Delete ${collection.name}?`, consequence, "Delete for good", () => call("DELETE", path)))) return;
    if (session.collection === collection.name) remember({ collection: "default" });
    refresh();
  }

  const encoder = collection.experts ? button(".quiet", "Rebuild", () => rebuild(collection)) : button(".quiet", "Change the encoder", () => chooseEncoder(path));
  const tunable = collection.experts > 0 && collection.encoder !== "none";
  const tune = async () => (location.hash = `#/tasks/${(await call("POST", "tunings", { body: {} })).id}`);
  return [
    h(".row", {}, h("p.soft", {}, `Encoder ${collection.encoder}${collection.tuned ? ", tuned" : ""} · ${count(collection.classes, "class")} · ${count(collection.experts, "expert")}`), encoder, tunable && button(".quiet", "Tune now", tune)),
    h(".columns", {}, field("Scoring", scoring), field("Percent of taught photos to call unknown", rate)),
    range.element,
    field("To find defects: the label of good parts", normal),
    h("label.row", {}, keep, "Keep the photos that it is taught"),
    h("p.soft", {}, `${WHY_KEEP} Turning this off erases them.`),
    collection.encoder !== "none" && h("label.row", {}, auto, "Tune the encoder on them as the collection grows"),
    h(".row.apart", {}, button(".primary", "Save", save), button(".danger", "Delete the collection", erase)),
  ];
}

/** `change()` is empty while the fields are as they were, since the first task with such files may set the range meanwhile. */
function rangeFields(range) {
  const ends = [0, 1].map((end) => h("input", { type: "number", step: "any", placeholder: "Automatic", value: range?.[end] ?? "" }));
  return {
    element: h(".columns", {}, field("Black in 16-bit and float images", ends[0]), field("White in 16-bit and float images", ends[1])),
    saved: (now) => (range = ends[0].value === "" ? null : now),
    change() {
      const given = ends.filter((end) => end.value !== "").map((end) => end.valueAsNumber);
      if (given.length === 1 || ends.some((end) => end.validity.badInput)) throw new Error("Give a number for both black and white, or for neither.");
      return given.join() === (range ?? []).join() ? {} : { pixel_range: given.length ? given : null };
    },
  };
}

async function rebuild(collection) {
  const range = rangeFields(collection.pixel_range);
  let task;
  await ask({
    title: "Rebuild the collection",
    verb: "Start",
    content: [
      h("p", {}, "It learns its kept photos afresh. The present version answers meanwhile, and History can bring it back."),
      field("Encoder", select("encoder", { "": `The same: ${collection.encoder}`, ...ENCODERS }, "")),
      collection.pixel_range && range.element,
    ],
    async action(form) {
      const encoder = form.get("encoder");
      task = await call("POST", "rebuilds", { body: { ...(encoder && { encoder }), ...range.change() } });
    },
  });
  if (task) location.hash = `#/tasks/${task.id}`;
}

async function chooseEncoder(path) {
  const content = field("Encoder", select("encoder", ENCODERS, "balanced"));
  const action = (form) => call("PATCH", path, { body: { encoder: form.get("encoder") } });
  if (await ask({ title: "Change the encoder", verb: "Change", content, action })) refresh();
}
