// The collection's settings; issue and revoke keys.
import { call, everything } from "../api.js";
import { ask, confirmLoss } from "../dialog.js";
import { h, when } from "../dom.js";
import { refresh, session } from "../state.js";
import { button, card, field, heading, select, toast } from "../widgets.js";
import { collectionForm } from "./collection.js";

const ROLES = { predict: "Predict", teach: "Teach and predict", monitor: "Read metrics" };

export async function settingsPage() {
  const [collections, keys] = await Promise.all([everything("admin/collections"), everything("admin/keys")]);
  const current = collections.find(({ name }) => name === session.collection);
  return [
    heading("Settings", `For the collection ${session.collection}, and the keys of the whole service.`),
    card("Collection", current ? collectionForm(current) : h("p.soft", {}, "It will be created by its first task, and will keep the photos that it is taught unless the service is set not to.")),
    card("Keys",
      keys.length ? keyTable(keys) : h("p.soft", {}, "There is only the admin key. Give each program a key of its own."),
      h("", {}, button("", "New key", newKey))),
  ];
}

function keyTable(keys) {
  const revoke = async (key) =>
    (await confirmLoss("Revoke this key?", "Programs that use it stop working at once.", "Revoke", () => call("DELETE", `admin/keys/${key.id}`))) && refresh();
  return h("ul.entries", {}, keys.map((key) => h("li.row.apart", {},
    h(".what", {}, h("strong", {}, key.name ?? "No name"), h("p.soft", {}, `${ROLES[key.role]} · ${key.collection ?? "every collection"} · `, when(key.created_at))),
    button(".quiet.danger", "Revoke", () => revoke(key), `Revoke ${key.name ?? key.id}`))));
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
  const shown = h("code", {}, made.key);
  async function copy() {
    getSelection().selectAllChildren(shown);
    if (!navigator.clipboard) return toast("Browsers allow copying only over HTTPS. The key is selected: press Ctrl+C.", "note");
    await navigator.clipboard.writeText(made.key);
    shown.nextSibling.textContent = "Copied";
  }
  await ask({ title: "Copy the key now", content: [h("p", {}, "It cannot be shown again."), h(".row.apart", {}, shown, button("", "Copy", copy))] });
  refresh();
}
