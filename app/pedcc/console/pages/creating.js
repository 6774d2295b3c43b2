// Start a collection.
import { call } from "../api.js";
import { ask } from "../dialog.js";
import { h } from "../dom.js";
import { open, refresh } from "../state.js";
import { field, select, toast } from "../widgets.js";
import { WHY_KEEP } from "./collection.js";
import { ENCODERS } from "./rebuilding.js";

const KEEPING = { "": "The service's default: usually yes", true: "Yes", false: "No" };

export async function newCollection() {
  const normal = field("The label of good parts", h("input", { name: "normal", value: "good", maxLength: 255 }));
  normal.hidden = true;
  const purpose = (value, title, example) => h("label.option", {},
    h("input", { type: "radio", name: "purpose", value, checked: value === "kinds", onchange: () => (normal.hidden = value === "kinds") }),
    h("span", {}, h("strong", {}, title), h("p.soft", {}, example)));
  let made;
  await ask({
    title: "New collection",
    verb: "Create",
    content: [
      field("Name", h("input", { name: "name", required: true, pattern: "[A-Za-z0-9][A-Za-z0-9_.\\-]{0,63}", title: "Letters, digits, dots, dashes and underscores" })),
      h(".stack.tight", { role: "radiogroup", "aria-label": "What is it for?" },
        purpose("kinds", "Kinds of things", "Products at a checkout, or items of a catalogue."),
        purpose("parts", "Good and bad parts", "Photos of good parts are enough to start.")),
      normal,
      field("Keep the photos that it is taught", select("keep", KEEPING, "")),
      h("p.soft", {}, WHY_KEEP),
      h("details", {}, h("summary", {}, "Details"), field("Encoder", select("encoder", { "": "The usual one", ...ENCODERS }, ""))),
    ],
    async action(form) {
      const body = { name: form.get("name"), encoder: form.get("encoder") || null, normal: form.get("purpose") === "parts" ? form.get("normal") : null };
      made = await call("POST", "admin/collections", { body: { ...body, keep_images: form.get("keep") ? form.get("keep") === "true" : null } });
    },
  });
  if (!made) return;
  toast(`Created ${made.name}. It keeps ${made.keep_images ? "the photos that it is taught" : "no photos"}.`);
  open("teach", undefined, made.name);
  refresh();
}
