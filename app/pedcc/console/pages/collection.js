// The form with one collection's settings.
import { call } from "../api.js";
import { confirmLoss } from "../dialog.js";
import { count, h } from "../dom.js";
import { open, replace } from "../state.js";
import { button, field, select, toast } from "../widgets.js";
import { chooseEncoder, rangeFields, rebuild, setRegion } from "./rebuilding.js";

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
