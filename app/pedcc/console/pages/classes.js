// Search the classes; rename, annotate, merge and delete them.
import { call, everything, parseJson, session } from "../api.js";
import { ask, confirmLoss } from "../dialog.js";
import { count, fill, h } from "../dom.js";
import { actions, button, field, heading, nothingTaught, table, toast } from "../widgets.js";

const searchable = (text) => text.normalize("NFC").toLowerCase();
const notes = (entry) => (Object.keys(entry.metadata).length ? JSON.stringify(entry.metadata) : "");

export async function classesPage() {
  const search = h("input", { type: "search", placeholder: "Search", "aria-label": "Search", oninput: draw });
  const summary = h("span", { role: "status" });
  const list = h(".card");
  let classes = [];

  async function load() {
    const order = new Intl.Collator(undefined, { numeric: true });
    classes = (await everything("classes")).sort((a, b) => order.compare(a.label, b.label));
    draw();
  }

  function draw() {
    const wanted = searchable(search.value.trim());
    const found = classes.filter((entry) => searchable(`${entry.label} ${notes(entry)}`).includes(wanted));
    fill(summary, wanted && `${found.length.toLocaleString()} of `, count(classes.length, "class"));
    fill(list, found.length
      ? table(["Label", "Images", "Metadata", ""], found, (entry) => [
          h("strong", {}, entry.label), entry.images.toLocaleString(), h("code.soft", {}, notes(entry)), session.role === "admin" && changes(entry),
        ])
      : h("p.soft.empty", {}, "No class matches."));
  }

  function changes(entry) {
    const offer = (style, verb, dialog) => button(style, verb, async () => {
      if (!(await dialog(entry, classes))) return;
      toast("Done. History can undo it.");
      await load();
    }, `${verb} ${entry.label}`);
    return actions(offer(".quiet", "Edit", edit), offer(".quiet", "Merge", merge), offer(".quiet.danger", "Delete", remove));
  }

  await load();
  return classes.length ? [heading("Classes", summary, search), list] : [heading("Classes", summary), nothingTaught()];
}

const edit = (entry) => ask({
  title: `Edit ${entry.label}`,
  verb: "Save",
  content: [
    field("Label", h("input", { name: "label", value: entry.label, required: true })),
    field("Metadata, as a JSON object. Predictions return it.",
      h("textarea", { name: "metadata", rows: 4, value: notes(entry), placeholder: '{"sku": "4011"}' })),
  ],
  action(form) {
    // Untouched metadata is not sent, since an older browser rounds its long numbers.
    const text = form.get("metadata").trim();
    const metadata = text === notes(entry) ? undefined : parseJson(text || "{}");
    return call("PATCH", `admin/classes/${entry.id}`, { body: { label: form.get("label"), metadata } });
  },
});

const merge = (entry, classes) => ask({
  title: `Merge ${entry.label}`,
  verb: "Merge",
  danger: true,
  content: [
    h("p", {}, `Its ${count(entry.images, "image")} will count for the other class. Its own label and metadata go.`),
    field("Into", h("input", { name: "into", list: "targets", required: true, autocomplete: "off" })),
    h("datalist", { id: "targets" }, classes.filter((other) => other !== entry).map(({ label }) => h("option", { value: label }))),
  ],
  action(form) {
    const target = classes.find(({ label }) => label === form.get("into").trim().normalize("NFC"));
    if (!target) throw new Error("There is no class with that label.");
    return call("POST", `admin/classes/${entry.id}/merge`, { body: { into: target.id } });
  },
});

const remove = (entry) => confirmLoss(`Delete ${entry.label}?`,
  "It will no longer be an answer. Restoring an earlier version brings it back.", "Delete",
  () => call("DELETE", `admin/classes/${entry.id}`));
