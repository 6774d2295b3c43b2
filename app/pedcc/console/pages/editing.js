// Change one class: its name, group and metadata; merge it; delete it.
import { call, everything, parseJson } from "../api.js";
import { ask, confirmLoss } from "../dialog.js";
import { count, h } from "../dom.js";
import { replace } from "../state.js";
import { button, field, toast } from "../widgets.js";

export const shown = (value) => (typeof value === "string" ? value : JSON.stringify(value));

export function classActions(entry) {
  const offer = (style, verb, dialog) => button(style, verb, async () => {
    let label;
    if (!(await dialog(entry, (changed) => (label = changed.label)))) return;
    toast("Done. History can undo it.");
    replace("classes", label);
  }, `${verb} ${entry.label}`);
  return [offer("", "Edit", edit), offer("", "Merge", merge), offer(".danger", "Delete", remove)];
}

/** A value stays a number, or whatever else it was, while what is typed still reads as one. */
function typed(text, before) {
  try {
    return before === undefined || typeof before === "string" ? text : parseJson(text);
  } catch {
    return text;
  }
}

/** Only what was changed here is sent, so that changes made elsewhere meanwhile stay. */
async function changesIn(form, entry) {
  const body = {};
  if (form.get("label") !== entry.label) body.label = form.get("label");
  if ((form.get("group").trim() || null) !== entry.group) body.group = form.get("group").trim() || null;
  const values = form.getAll("value");
  const rows = form.getAll("name").map((name, index) => [name, values[index]]).filter(([name, value]) => name || value);
  const [before, after] = [new Map(Object.entries(entry.metadata)), new Map(rows)];
  if (after.has("") || after.size < rows.length) throw new Error("Give each value a name of its own.");
  const changed = rows.filter(([name, value]) => !before.has(name) || shown(before.get(name)) !== value);
  const dropped = [...before.keys()].filter((name) => !after.has(name));
  if (changed.length || dropped.length) {
    const now = (await everything("classes")).find(({ id }) => id === entry.id) ?? entry;
    const others = Object.entries(now.metadata).filter(([name]) => !dropped.includes(name));
    body.metadata = Object.fromEntries([...others, ...changed.map(([name, value]) => [name, typed(value, before.get(name))])]);
  }
  return body;
}

function edit(entry, onSaved) {
  const pair = ([name, value] = ["", ""]) => h(".pair", {},
    h("input", { name: "name", value: name, placeholder: "sku", "aria-label": "Name of a value" }),
    h("input", { name: "value", value: shown(value), placeholder: "4011", "aria-label": name ? `Value of ${name}` : "New value" }));
  const pairs = h(".stack.tight", {}, Object.entries(entry.metadata).map(pair), pair());
  return ask({
    title: `Edit ${entry.label}`,
    verb: "Save",
    content: [
      field("Name", h("input", { name: "label", value: entry.label, required: true, maxLength: 255 })),
      field("Group, such as Apple for each kind of apple", h("input", { name: "group", value: entry.group ?? "", maxLength: 255 })),
      h(".field", {}, h("span", {}, "Values that come with each answer. Clear both boxes to drop one."), pairs),
      h("", {}, button(".quiet", "Add a value", () => pairs.appendChild(pair()).firstChild.focus())),
    ],
    async action(form) {
      const body = await changesIn(form, entry);
      onSaved(Object.keys(body).length ? await call("PATCH", `admin/classes/${entry.id}`, { body }) : entry);
    },
  });
}

async function merge(entry, onMerged) {
  const others = (await everything("classes")).filter(({ id }) => id !== entry.id);
  return ask({
    title: `Merge ${entry.label}`,
    verb: "Merge",
    danger: true,
    content: [
      h("p", {}, `Its ${count(entry.images, "photo")} will count for the other class. Its own name and values go.`),
      field("Into", h("input", { name: "into", list: "targets", required: true, autocomplete: "off" })),
      h("datalist", { id: "targets" }, others.map(({ label }) => h("option", { value: label }))),
    ],
    async action(form) {
      const target = others.find(({ label }) => label === form.get("into").trim().normalize("NFC"));
      if (!target) throw new Error("There is no other class with that name.");
      onMerged(await call("POST", `admin/classes/${entry.id}/merge`, { body: { into: target.id } }));
    },
  });
}

const remove = (entry) => confirmLoss(`Delete ${entry.label}?`,
  "It will no longer be an answer. Restoring an earlier version brings it back.", "Delete",
  () => call("DELETE", `admin/classes/${entry.id}`));
