// One class: its photos, of which any can be relabelled or removed.
import { call, everything } from "../api.js";
import { count, fill, h } from "../dom.js";
import { labelForm } from "../labels.js";
import { choice, thumbnail } from "../pictures.js";
import { address, refresh, session } from "../state.js";
import { button, heading, notice, toast } from "../widgets.js";
import { classActions, shown } from "./editing.js";

const PAGE = 120; // photos
const MOST_CHANGED = 2000; // at once

export async function changeImages(body) {
  const { relabelled, removed, warnings } = await call("POST", "images/changes", { body });
  const done = relabelled ? `Moved ${count(relabelled, "photo")}.` : `Removed ${count(removed, "photo")}.`;
  toast([done, ...warnings, "History can undo it."].join(" "), warnings.length ? "warn" : "good");
}

export async function classPage(label) {
  const [entry] = await everything("classes", { label });
  const back = h("a", { href: address("classes") }, "All classes");
  if (!entry) return [heading(label, back), notice("note", "There is no such class now. History says what became of it.")];

  const [grid, bar, more] = [h(".gallery.small"), h(".card.send.row.apart"), h("")];
  const [photos, chosen, labels] = [[], new Set(), []];
  const tally = h("strong", { role: "status" });
  everything("classes").then((all) => labels.push(...all.map((other) => other.label)), () => {});
  const change = (body) => changeImages(body).then(refresh);
  const move = labelForm("Move them to", "Move", labels, (to) => change({ relabel: [...chosen].map((id) => ({ id, label: to })) }));
  const tile = (photo) => choice(thumbnail(`images/${photo.id}`, photo.kept ? "" : photo.name), photo.id, photo.name, chosen, drawBar);

  function drawBar() {
    fill(tally, `${count(chosen.size, "photo")} selected`);
    bar.hidden = !chosen.size;
  }

  function select(wanted) {
    chosen.clear();
    for (const { id } of wanted.slice(0, MOST_CHANGED)) chosen.add(id);
    grid.querySelectorAll("input").forEach((box, index) => (box.checked = chosen.has(photos[index].id)));
    drawBar();
  }

  async function extend(cursor) {
    const page = await call("GET", "images", { query: { label, limit: PAGE, cursor } });
    photos.push(...page.items);
    grid.append(...page.items.map(tile));
    fill(more, page.next && button(".quiet", "Show more", () => extend(page.next)));
  }

  fill(bar, tally, move, h(".row", {}, button(".danger", "Remove them", () => change({ remove: [...chosen] })), button(".quiet", "Select none", () => select([]))));
  await extend();
  drawBar();
  const facts = [entry.group && ["group", entry.group], ...Object.entries(entry.metadata)].filter(Boolean);
  return [
    heading(entry.label, [back, ` · ${count(entry.images, "photo")}`], button("", "Select all shown", () => select(photos)), session.role === "admin" && classActions(entry)),
    facts.length > 0 && h(".row", {}, facts.map(([name, value]) => h("span.badge.label", {}, `${name}: ${shown(value)}`))),
    (!photos.length || photos.some((photo) => !photo.kept)) && notice("note", "Photos that were not kept cannot be shown. Turn on keeping photos in Settings, and teach them again."),
    grid,
    more,
    bar,
  ];
}
