// One collection's settings, its rebuild, its tuning and its deletion.
import { call } from "../api.js";
import { ask, confirmLoss } from "../dialog.js";
import { count, h } from "../dom.js";
import { open, refresh, replace, session } from "../state.js";
import { button, field, select, toast } from "../widgets.js";

export const ENCODERS = {
  balanced: "Balanced",
  fast: "Fast: quicker, less accurate",
  accurate: "Accurate: slower, and a larger download",
  dinov2: "DINOv2: for classes that differ in shape",
  none: "None: every task trains a whole network",
};
const SCORINGS = { gated: "Gated cosine (recommended)", cosine: "Plain cosine, as in the paper" };
const REVIEWS = { off: "None", unsure: "Those that it is unsure about", all: "All" };
export const WHY_KEEP = "Kept photos are stored by the service and in its backups. They let you see and correct what it was taught, and let it improve by itself.";

const percentField = (share, most, placeholder) =>
  h("input", { type: "number", min: 0, max: most, step: "any", placeholder, value: share === null ? "" : Number((100 * share).toPrecision(6)) });
const shareIn = (input) => (input.value === "" ? null : Number((input.value / 100).toPrecision(6)));

export function collectionForm(collection) {
  const [path, hasEncoder] = [`admin/collections/${collection.name}`, collection.encoder !== "none"];
  const [scoring, review] = [select("scoring", SCORINGS, collection.scoring), select("review", REVIEWS, collection.review)];
  const [rate, least] = [percentField(collection.unknown_rate, 50, "Automatic"), percentField(collection.accept_above, 100, "Never: Score can recommend one")];
  const range = rangeFields(collection.pixel_range);
  const normal = h("input", { maxLength: 255, placeholder: "None", value: collection.normal ?? "" });
  const [keep, auto] = [collection.keep_images, collection.tuning === "auto"].map((checked) => h("input", { type: "checkbox", checked }));
  const entered = () => ({
    scoring: scoring.value, unknown_rate: shareIn(rate), accept_above: shareIn(least), review: review.value,
    normal: normal.value.trim() || null, keep_images: keep.checked, tuning: auto.checked ? "auto" : "manual",
  });
  let saved = entered();

  async function save() {
    if (!rate.reportValidity() || !least.reportValidity()) return;
    // Only what was changed here, so that an old page cannot take back what was set elsewhere.
    const now = entered();
    const body = { ...Object.fromEntries(Object.entries(now).filter(([name, value]) => value !== saved[name])), ...range.change() };
    const erased = [body.keep_images === false && "Every photo that it keeps", body.review === "off" && "Every photo that waits for review"].filter(Boolean);
    const send = async () => Object.keys(body).length && Object.assign(collection, await call("PATCH", path, { body }));
    if (!erased.length) await send();
    else if (!(await confirmLoss("Erase the kept photos?", `${erased.map((what) => `${what} is erased. `).join("")}This cannot be undone. It still answers and learns.`, "Erase for good", send))) {
      [keep.checked, review.value] = [saved.keep_images, saved.review];
      return;
    }
    saved = now;
    range.saved(collection.pixel_range);
    const next = [body.keep_images && "Teach earlier photos again to keep those too.", body.normal && collection.experts > 0 && "It may first learn its photos again: see History."];
    toast(["Saved.", ...next].filter(Boolean).join(" "));
  }

  async function erase() {
    const consequence = `Its ${count(collection.classes, "class")}, its history and its photos are erased. This cannot be undone.`;
    if (await confirmLoss(`Delete ${collection.name}?`, consequence, "Delete for good", () => call("DELETE", path))) replace("settings", undefined, "default");
  }

  const encoder = collection.experts ? button(".quiet", "Rebuild", () => rebuild(collection)) : button(".quiet", "Change the encoder", () => chooseEncoder(path));
  const tune = async () => open("tasks", (await call("POST", "tunings", { body: {} })).id);
  const part = collection.region?.map((share) => `${Math.round(100 * share)}%`);
  return [
    h("label.row", {}, keep, "Keep the photos that it is taught"),
    h("p.soft", {}, `${WHY_KEEP} Turning this off erases them.`),
    hasEncoder && [
      h(".row.apart", {}, h("label.row", {}, auto, "Tune itself on them as the collection grows"), collection.experts > 0 && button("", "Tune now", tune)),
      h(".columns", {}, field("Accept an answer from this confidence, in percent", least), field("Percent of usual photos to flag as unknown", rate)),
    ],
    h(".columns", {}, field("Customers' photos to keep for review", review), hasEncoder && field("To find defects: the label of good parts", normal)),
    part && h(".row.apart", {}, h("p", {}, `It looks at ${part[2]} × ${part[3]} of each photo, ${part[0]} from the left and ${part[1]} from the top.`), button("", "Use whole photos", () => setRegion([0, 0, 1, 1]))),
    h("details", {}, h("summary", {}, "Details"), h(".stack.tight", {},
      h(".row", {}, h("p.soft", {}, `Encoder ${collection.encoder}${collection.tuned ? ", tuned" : ""} · ${count(collection.experts, "expert")}`), encoder),
      hasEncoder && field("Scoring", scoring),
      range.element)),
    h(".row.apart", {}, button(".primary", "Save", save), button(".danger", "Delete the collection", erase)),
  ];
}

/** A collection that has been taught has to learn its photos again for it. */
export async function setRegion(region) {
  try {
    await call("PATCH", `admin/collections/${session.collection}`, { body: { region } });
    toast("Saved.");
    refresh();
  } catch (error) {
    if (error.status !== 409) throw error;
    const consequence = "Every photo that it was taught is cut the same way, and learned again. That suits whole frames from one camera, and spoils close-ups. History can take it back.";
    await confirmLoss("Learn all photos again?", consequence, "Learn them again", async () => open("tasks", (await call("POST", "rebuilds", { body: { region } })).id));
  }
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
  if (task) open("tasks", task.id);
}

async function chooseEncoder(path) {
  const content = field("Encoder", select("encoder", ENCODERS, "balanced"));
  const action = (form) => call("PATCH", path, { body: { encoder: form.get("encoder") } });
  if (await ask({ title: "Change the encoder", verb: "Change", content, action })) refresh();
}
