// The settings that shape a collection's features, and the rebuild that a change of them takes.
import { call } from "../api.js";
import { ask, confirmLoss } from "../dialog.js";
import { h } from "../dom.js";
import { open, refresh, session } from "../state.js";
import { field, select, toast } from "../widgets.js";

export const ENCODERS = {
  balanced: "Balanced",
  fast: "Fast: quicker, less accurate",
  accurate: "Accurate: slower, and a larger download",
  dinov2: "DINOv2: for classes that differ in shape",
  none: "None: every task trains a whole network",
};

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
export function rangeFields(range) {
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

export async function rebuild(collection) {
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

export async function chooseEncoder(path) {
  const content = field("Encoder", select("encoder", ENCODERS, "balanced"));
  const action = (form) => call("PATCH", path, { body: { encoder: form.get("encoder") } });
  if (await ask({ title: "Change the encoder", verb: "Change", content, action })) refresh();
}
