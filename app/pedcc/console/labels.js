// Ask for a label, so that a slip of one letter does not make a new class unnoticed.
import { ask } from "./dialog.js";
import { fill, h } from "./dom.js";
import { field, toast } from "./widgets.js";

const SUGGESTED = 30;

export const searchable = (text) => text.normalize("NFC").toLowerCase();
const letters = (text) => [...searchable(text).replace(/[\s_-]+/g, "")];

/** Apart from case and separators: the same, or with one letter changed, added, left out, or swapped with the next. */
function isNear(one, other) {
  let [a, b] = [letters(one), letters(other)];
  while (a.length && a[0] === b[0]) [a, b] = [a.slice(1), b.slice(1)];
  while (a.length && a.at(-1) === b.at(-1)) [a, b] = [a.slice(0, -1), b.slice(0, -1)];
  return Math.max(a.length, b.length) <= 1 || (a.length === 2 && a.join() === b.toReversed().join());
}

/** The label that was meant, or null if the user backs out. */
async function meant(typed, labels) {
  const near = !labels.includes(typed) && labels.find((label) => isNear(label, typed));
  if (!near) return typed;
  let label = null;
  const option = (value, text) => h("label.row", {}, h("input", { type: "radio", name: "label", value, checked: value === near }), text);
  await ask({
    title: `Did you mean ${near}?`,
    verb: "Go on",
    content: [option(near, `Yes, ${near}`), option(typed, `No, make the new class ${typed}`)],
    action: (form) => (label = form.get("label")),
  });
  return label;
}

/** `labels` are those that exist. The field is cleared at once, and filled again if `onLabel` fails. */
export function labelForm(name, verb, labels, onLabel) {
  const [options, hint] = [h("datalist", { id: `labels-${Math.random()}` }), h("p.soft.hint", { role: "status" })];
  const input = h("input", { required: true, list: options.id, placeholder: "An old or a new label", maxLength: 255, autocomplete: "off" });
  const typed = () => input.value.trim().normalize("NFC");
  input.oninput = input.onfocus = () => {
    const wanted = searchable(typed());
    fill(options, labels.filter((label) => searchable(label).includes(wanted)).slice(0, SUGGESTED).map((value) => h("option", { value })));
    fill(hint, typed() && !labels.includes(typed()) && "This makes a new class.");
  };
  async function onsubmit(event) {
    event.preventDefault();
    const label = await meant(typed(), labels);
    if (label === null) return;
    input.value = "";
    input.oninput();
    try {
      await onLabel(label);
      if (!labels.includes(label)) labels.push(label);
    } catch (error) {
      input.value ||= label;
      toast(error.message, "bad");
    }
  }
  return h("form", { onsubmit }, h(".picker", {}, field(name, input), h("button", {}, verb)), hint, options);
}
