// Gather photos by class, folders and archives; show what they hold; send them as one task.
import { everything } from "../api.js";
import { capture } from "../camera.js";
import { count, fill, h } from "../dom.js";
import { acceptDrops, chooser } from "../files.js";
import { picture } from "../pictures.js";
import { kept, open, visit } from "../state.js";
import { button, heading, notice, toast } from "../widgets.js";
import { Draft, emptyClass } from "./draft.js";
import { sourcesCard } from "./source.js";

const THUMBNAILS = 11;

export function teachPage() {
  const [draft, signal] = [kept("draft", () => new Draft()), visit()];
  const [cards, sources, footer] = [h(".columns"), h(".stack"), h(".card.send.stack.tight")];
  const focusLast = () => cards.lastChild.querySelector("input").focus();
  let taught; // photos by label, once Replace has been ticked

  function drawSources() {
    const card = draft.sources.length > 0 && sourcesCard(draft, () => draft.changed("summary"), (source) => draft.removeSources([source]), () => draft.reread());
    fill(sources, card).hidden = !card;
  }

  const drawClasses = () => fill(cards, draft.classes.map((entry, index) => classCard(draft, entry, index)));

  function drawSummary() {
    if (draft.upload) return fill(footer, h("strong", {}, "Sending…"), h("progress", { "aria-label": "Upload", ...draft.upload }));
    const counted = [...draft.filled().map((entry) => [entry.label.trim().normalize("NFC"), entry.photos.length]), ...Object.entries(draft.preview?.classes ?? {})];
    const [labels, images] = [new Set(counted.map(([label]) => label)), counted.reduce((sum, [, number]) => sum + number, 0)];
    const replace = h("input", { type: "checkbox", checked: draft.replaces });
    replace.onchange = () => Object.assign(draft, { replaces: replace.checked }).changed("summary");
    const teach = Object.assign(button(".primary", "Teach", send), { disabled: !draft.unsent() });
    fill(footer, draft.problem && notice("bad", draft.problem), draft.replaces && losses(labels), h(".row.apart", {},
      h("strong", { role: "status" }, images ? `${count(labels.size, "class")}, ${count(images, "image")}` : teach.disabled && "Add some photos to begin"),
      h(".row", {}, h("label.row.soft", {}, replace, "Replace these classes' earlier photos"), teach)));
  }

  function losses(labels) {
    const warning = h("");
    taught ??= everything("classes").then((all) => new Map(all.map(({ label, images }) => [label, images])));
    taught.then((photos) => {
      const dropped = [...labels].reduce((sum, label) => sum + (photos.get(label) ?? 0), 0) - (draft.preview?.already_taught ?? 0);
      if (dropped > 0) fill(warning, notice("warn", `This drops ${count(dropped, "photo")} that it was taught before. History can undo it.`));
    }, () => (taught = null));
    return warning;
  }

  async function send() {
    const task = await draft.send();
    if (!task) return;
    if (signal.aborted || draft.unsent() || draft.classes.some((entry) => entry.label)) toast("Sent. History follows it.");
    else open("tasks", task.id);
  }

  function take(entries) {
    if (!entries.length) toast("There are no files in that.", "warn");
    else if (draft.take(entries)) focusLast();
  }

  function addClass() {
    draft.classes.push(emptyClass());
    draft.changed("classes");
    focusLast();
  }

  for (const [part, draw] of Object.entries({ sources: drawSources, classes: drawClasses, summary: drawSummary })) {
    draft.addEventListener(part, draw, { signal });
    draw();
  }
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

function classCard(draft, entry, index) {
  const name = h("input.class-name", { value: entry.label, placeholder: "Class name", maxLength: 255, "aria-label": `Name of class ${index + 1}` });
  name.oninput = () => {
    entry.label = name.value;
    draft.changed("summary");
  };
  const changing = (change) => (...given) => {
    change(...given);
    draft.changed("classes");
  };
  const add = changing((entries) => (entry.photos = [...entry.photos, ...entries.map(({ file }) => file)]));
  const remove = changing((photo) => entry.removed.push(...entry.photos.splice(entry.photos.indexOf(photo), 1)));
  const putBack = changing(() => entry.photos.push(entry.removed.pop()));
  const shown = entry.photos.slice(-THUMBNAILS).map((photo) => button("", picture("img", photo, photo.name), () => remove(photo), `Remove ${photo.name}`));
  return acceptDrops(h("section.card.stack.tight", {},
    h(".row", {}, name, button(".quiet.danger", "Remove", changing(() => draft.classes.splice(index, 1)), `Remove class ${index + 1}`)),
    h(".thumbnails", {}, shown.length ? shown : h("span.soft", {}, "Drop photos of this class here.")),
    h(".row.apart", {},
      h("span.soft", {}, count(entry.photos.length, "photo"), entry.removed.length > 0 && button(".quiet", "Put back", putBack)),
      h(".row", {},
        chooser("Add photos", { multiple: true }, add),
        button("", "Camera", () => capture(entry.label || "New class", (file) => add([{ file }])))))), add);
}
