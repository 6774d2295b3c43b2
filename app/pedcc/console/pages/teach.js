// Gather photos by class, folders and archives; show what they hold; send them as one task.
import { call } from "../api.js";
import { capture } from "../camera.js";
import { count, fill, h } from "../dom.js";
import { acceptDrops, chooser, isArchive, isTable, mayHoldLabels, picture } from "../files.js";
import { tar } from "../tar.js";
import { button, heading, notice, toast } from "../widgets.js";
import { sourcesCard } from "./source.js";

const THUMBNAILS = 11;
const emptyClass = () => ({ label: "", photos: [] });
const freshDraft = () => ({ classes: [emptyClass(), emptyClass()], sources: [], options: {}, reading: null, preview: null });

// It outlives the page, so that looking at another loses nothing.
let draft = freshDraft();

export function teachPage() {
  const cards = h(".columns");
  const sources = h(".stack");
  const footer = h(".card.send.stack.tight");
  const filled = () => draft.classes.filter((entry) => entry.photos.length);

  function drawSources() {
    const card = draft.sources.length > 0 && sourcesCard(draft, drawFooter, (source) => {
      draft.sources = draft.sources.filter((other) => other !== source);
      rereadSources();
    }, rereadSources);
    fill(sources, card).hidden = !card;
    drawFooter();
  }

  function rereadSources() {
    draft.reading = draft.preview = null;
    drawSources();
  }

  function drawClasses() {
    fill(cards, draft.classes.map((entry, index) => classCard(entry, index, drawFooter, () => {
      draft.classes.splice(index, 1);
      drawClasses();
    })));
    drawFooter();
  }

  function drawFooter(problem) {
    const counted = [
      ...filled().map((entry) => [entry.label.trim(), entry.photos.length]),
      ...Object.entries(draft.preview?.classes ?? {}),
    ];
    const images = counted.reduce((sum, [, number]) => sum + number, 0);
    const summary = images ? `${count(new Set(counted.map(([label]) => label)).size, "class")}, ${count(images, "image")}` : "";
    const replace = h("input", { type: "checkbox", checked: Boolean(draft.options.replace) });
    replace.onchange = () => (draft.options.replace = replace.checked);
    const teach = button(".primary", "Teach", send);
    teach.disabled = !filled().length && !draft.sources.length;
    fill(footer, problem && notice("bad", problem), h(".row.apart", {},
      h("strong", { role: "status" }, summary || (teach.disabled && "Add some photos to begin")),
      h(".row", {}, h("label.row.soft", {}, replace, "Replace these classes' earlier photos"), teach)));
  }

  async function send() {
    if (filled().some((entry) => !entry.label.trim())) return drawFooter("Give every class that has photos a name.");
    const body = new FormData();
    body.append("options", JSON.stringify(draft.options));
    if (filled().length) body.append("archive", withLabelTable(filled()), "Photos");
    for (const source of draft.sources) body.append("archive", source.archive, source.name);
    const bar = h("progress", { "aria-label": "Upload" });
    fill(footer, h("strong", {}, "Sending…"), bar);
    try {
      const task = await call("POST", "tasks", { body, onProgress: (value, max) => Object.assign(bar, { max, value }) });
      draft = freshDraft();
      location.hash = `#/tasks/${task.id}`;
    } catch (error) {
      drawFooter(error.message);
    }
  }

  function take(entries) {
    const folders = Map.groupBy(entries, ({ path }) => (path.includes("/") ? path.split("/")[0] : ""));
    const loose = (folders.get("") ?? []).map(({ file }) => file);
    folders.delete("");
    const before = draft.sources.length;
    for (const [name, inside] of folders) draft.sources.push({ name, archive: tar(inside) });
    let photos = loose.filter((file) => !isArchive(file) && !mayHoldLabels(file));
    // Notes and sidecars that come with loose photos stay with them, and are listed as skipped.
    const withTable = loose.some(isTable);
    const ofPhotos = (file) => photos.length > 0 && !withTable && mayHoldLabels(file);
    const notes = loose.filter(ofPhotos);
    for (const file of loose.filter((file) => (isArchive(file) || mayHoldLabels(file)) && !ofPhotos(file))) {
      draft.sources.push({ name: file.name, archive: file });
    }
    photos = [...photos, ...notes];
    if (draft.sources.some(isTable) && (draft.sources.every(mayHoldLabels) || (withTable && photos.length))) {
      // The table labels the photos that have no class yet, whichever was dropped first.
      const unnamed = draft.classes.filter((entry) => !entry.label.trim());
      const listed = [...unnamed.flatMap((entry) => entry.photos.splice(0)), ...photos.splice(0)];
      if (listed.length) draft.sources.push({ name: count(listed.length, "photo"), archive: tar(listed.map((file) => ({ path: file.name, file }))) });
    }
    if (!entries.length) toast("There are no files in that.", "warn");
    draft.classes = draft.classes.filter((entry) => entry.label || entry.photos.length);
    if (photos.length) draft.classes.push({ label: "", photos });
    if (draft.sources.length > before) rereadSources();
    drawClasses();
    if (photos.length) cards.lastChild.querySelector("input").focus();
  }

  function addClass() {
    draft.classes.push(emptyClass());
    drawClasses();
    cards.lastChild.querySelector("input").focus();
  }

  drawSources();
  drawClasses();
  return [
    heading("Teach", "Add new classes, or more photos of old ones. What it already knows is kept."),
    acceptDrops(h(".card.drop.stack.tight", {},
      h("h2", {}, "Drop folders, archives or photos here"),
      h("p.soft", {}, "Each folder's name becomes a label, or a CSV gives the labels. Ten varied photos a class is a good start."),
      h(".row", {}, chooser("Choose a folder", { webkitdirectory: true }, take), chooser("Choose files", { multiple: true }, take))), take),
    sources,
    cards,
    h("", {}, button("", "Add a class", addClass)),
    footer,
  ];
}

function classCard(entry, index, onChange, onRemove) {
  const thumbnails = h(".thumbnails");
  const tally = h("span.soft");
  const name = h("input.class-name", { value: entry.label, placeholder: "Class name", maxLength: 255, "aria-label": `Name of class ${index + 1}` });
  name.oninput = () => {
    entry.label = name.value;
    onChange();
  };

  function change(photos) {
    entry.photos = photos;
    const shown = photos.slice(-THUMBNAILS).map((photo) =>
      button("", picture("img", photo, photo.name), () => change(entry.photos.filter((other) => other !== photo)), `Remove ${photo.name}`));
    fill(thumbnails, shown.length ? shown : h("span.soft", {}, "Drop photos of this class here."));
    fill(tally, count(photos.length, "photo"));
    onChange();
  }

  const add = (entries) => change([...entry.photos, ...entries.map(({ file }) => file)]);
  change(entry.photos);
  return acceptDrops(h("section.card.stack.tight", {},
    h(".row", {}, name, button(".quiet.danger", "Remove", onRemove, `Remove class ${index + 1}`)),
    thumbnails,
    h(".row.apart", {}, tally, h(".row", {},
      chooser("Add photos", { multiple: true }, add),
      button("", "Camera", () => capture(entry.label || "New class", (file) => add([{ file }]), { many: true }))))), add);
}

/** A table, not folders, so that a label may hold any character. */
function withLabelTable(classes) {
  const photos = classes.flatMap((entry) => entry.photos.map((file) => ({ file, label: entry.label })));
  const entries = photos.map((photo, index) => ({ ...photo, path: `${index + 1}-${photo.file.name}` }));
  const rows = entries.map(({ path, label }) => `${JSON.stringify({ file_name: path, label })}\n`);
  return tar([...entries, { path: "metadata.jsonl", file: new Blob(rows) }]);
}
