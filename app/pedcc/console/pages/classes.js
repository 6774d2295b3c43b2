// The gallery of classes.
import { everything } from "../api.js";
import { count, fill, h } from "../dom.js";
import { searchable } from "../labels.js";
import { cover } from "../pictures.js";
import { address } from "../state.js";
import { gallery, heading, nothingTaught } from "../widgets.js";

export const classTile = (label, note) =>
  h("a.tile", { href: address("classes", label) }, cover(label), h("strong.label", {}, label), note && h("span.soft.label", {}, note));

export async function classesPage() {
  const order = new Intl.Collator(undefined, { numeric: true });
  const classes = (await everything("classes")).sort((a, b) => order.compare(a.label, b.label));
  const texts = classes.map(({ label, group, metadata }) => searchable(`${label} ${group ?? ""} ${JSON.stringify(Object.values(metadata))}`));
  const search = h("input", { type: "search", placeholder: "Search", "aria-label": "Search", oninput: draw });
  const [summary, list] = [h("span", { role: "status" }), h(".stack")];

  function draw() {
    const wanted = searchable(search.value.trim());
    const found = classes.filter((_, index) => texts[index].includes(wanted));
    fill(summary, wanted && `${found.length.toLocaleString()} of `, count(classes.length, "class"));
    fill(list, found.length
      ? gallery(found, ({ label, images, group }) => classTile(label, [count(images, "photo"), group].filter(Boolean).join(" · ")))
      : h("p.soft.empty", {}, "No class matches."));
  }

  draw();
  return classes.length ? [heading("Classes", summary, search), list] : [heading("Classes", summary), nothingTaught()];
}
