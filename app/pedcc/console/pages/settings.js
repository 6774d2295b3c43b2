// Create, configure and delete collections; issue and revoke keys.
import { call, everything, refresh, remember, session } from "../api.js";
import { ask, confirmLoss } from "../dialog.js";
import { count, h, when } from "../dom.js";
import { actions, button, card, field, heading, select, table, toast } from "../widgets.js";

const ENCODERS = {
  "": "The service's default",
  balanced: "Balanced",
  fast: "Fast: quicker, less accurate",
  accurate: "Accurate: slower, and a larger download",
  none: "None: every task trains a whole network",
};
const SCORINGS = { gated: "Gated cosine (recommended)", cosine: "Plain cosine, as in the paper" };
const ROLES = { predict: "Predict", teach: "Teach and predict", monitor: "Read metrics" };

export async function newCollection() {
  const created = await ask({
    title: "New collection",
    verb: "Create",
    content: [
      h("p.soft", {}, "An independent recogniser, with its own classes and history."),
      field("Name", h("input", { name: "name", required: true, pattern: "[A-Za-z0-9][A-Za-z0-9_.\\-]{0,63}", title: "Letters, digits, dots, dashes and underscores" })),
      field("Encoder", select("encoder", ENCODERS, "")),
    ],
    async action(form) {
      const { name } = await call("POST", "admin/collections", { body: { name: form.get("name"), encoder: form.get("encoder") || null } });
      remember({ collection: name });
    },
  });
  if (!created) return;
  history.replaceState(null, "", "#/teach");
  refresh();
}

export async function settingsPage() {
  const [collections, keys] = await Promise.all([everything("admin/collections"), everything("admin/keys")]);
  const current = collections.find(({ name }) => name === session.collection);
  return [
    heading("Settings", `For the collection ${session.collection}, and the keys of the whole service.`),
    card("Collection", current ? collectionForm(current) : h("p.soft", {}, "It will be created by its first task.")),
    card("Keys",
      keys.length ? keyTable(keys) : h("p.soft", {}, "There is only the admin key. Give each program a key of its own."),
      h("", {}, button("", "New key", newKey))),
  ];
}

function collectionForm(collection) {
  const path = `admin/collections/${collection.name}`;
  const scoring = select("scoring", SCORINGS, collection.scoring);
  const share = collection.unknown_rate === null ? "" : Number((100 * collection.unknown_rate).toPrecision(6));
  const rate = h("input", { type: "number", min: 0, max: 50, step: "any", placeholder: "Automatic", value: share });
  async function save() {
    if (!rate.reportValidity()) return;
    await call("PATCH", path, { body: { scoring: scoring.value, unknown_rate: rate.value === "" ? null : rate.value / 100 } });
    toast("Saved.");
  }
  async function erase() {
    const consequence = `Its ${count(collection.classes, "class")}, its history and its files are erased. This cannot be undone.`;
    if (!(await confirmLoss(`Delete ${collection.name}?`, consequence, "Delete for good", () => call("DELETE", path)))) return;
    if (session.collection === collection.name) remember({ collection: "default" });
    refresh();
  }
  return [
    h("p.soft", {}, `Encoder ${collection.encoder} · ${count(collection.classes, "class")} · ${count(collection.experts, "expert")}`),
    h(".columns", {}, field("Scoring", scoring), field("Percent of taught photos to call unknown", rate)),
    h(".row.apart", {}, button(".primary", "Save", save), button(".danger", "Delete the collection", erase)),
  ];
}

function keyTable(keys) {
  const revoke = async (key) =>
    (await confirmLoss("Revoke this key?", "Programs that use it stop working at once.", "Revoke", () => call("DELETE", `admin/keys/${key.id}`))) && refresh();
  return table(["Name", "May", "Collection", "Created", ""], keys, (key) => [
    key.name ?? "–", ROLES[key.role], key.collection ?? "All", when(key.created_at),
    actions(button(".quiet.danger", "Revoke", () => revoke(key), `Revoke ${key.name ?? key.id}`)),
  ]);
}

async function newKey() {
  let made;
  await ask({
    title: "New key",
    verb: "Create",
    content: [
      field("Name", h("input", { name: "name", placeholder: "Checkout 3" })),
      field("May", select("role", ROLES, "predict")),
      h("label.row", {}, h("input", { type: "checkbox", name: "confined" }), `Only in the collection ${session.collection}`),
    ],
    async action(form) {
      const body = { name: form.get("name") || null, role: form.get("role"), collection: form.has("confined") ? session.collection : null };
      made = await call("POST", "admin/keys", { body });
    },
  });
  if (!made) return;
  await ask({ title: "Copy the key now", content: [h("p", {}, "It cannot be shown again."), h("code", {}, made.key)] });
  refresh();
}
