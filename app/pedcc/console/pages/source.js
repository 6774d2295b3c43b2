// The dropped folders, archives and tables, with the classes that the service finds in them.
// They are read together, since a table labels an archive and test.zip is held out beside train.zip.
import { call } from "../api.js";
import { count, fill, h, tally } from "../dom.js";
import { button, field, notice, skippedFiles } from "../widgets.js";
import { plain } from "../words.js";

const LARGEST_PREVIEW = 1e9; // bytes; a preview is an upload of its own
const BADGES = 60;

export function sourcesCard(draft, onRead, onRemove, onOptions) {
  const { sources, options } = draft;
  const content = h(".stack.tight");
  if (sources.reduce((sum, source) => sum + source.archive.size, 0) > LARGEST_PREVIEW) {
    fill(content, h("p.soft", {}, "This is too large to preview. Its classes are listed as soon as it is sent."), readingOptions("labels_from name_encoding", options, onOptions));
  } else {
    fill(content, h("p.soft", {}, "Reading…"), h("progress", { "aria-label": "Reading" }));
    const reading = (draft.reading ??= read());
    reading.then((preview) => reading === draft.reading && showPreview(preview), (error) => fill(content, notice("bad", error.message), readingOptions(error.detail, options, onOptions)));
  }

  function read() {
    const body = new FormData();
    body.append("options", JSON.stringify(options));
    for (const source of sources) body.append("archive", source.archive, source.name);
    return call("POST", "previews", { body });
  }

  function showPreview(preview) {
    draft.preview = preview;
    const classes = Object.entries(preview.classes);
    const badges = classes.map(([label, images]) => h("span.badge", {}, h("span.label", {}, label), ` · ${images.toLocaleString()}`));
    const { already_taught: held, relabelled } = preview;
    const images = classes.reduce((sum, [, number]) => sum + number, 0);
    fill(content,
      classes.length ? h(".row", {}, badges.slice(0, BADGES)) : notice("warn", "There is no image to learn from in this."),
      badges.length > BADGES && h("details", {}, h("summary", {}, `${badges.length - BADGES} more`), h(".row", {}, badges.slice(BADGES))),
      held + relabelled > 0 && h("p.soft", {}, tally(images - held - relabelled, held, relabelled, 0)),
      preview.held_out > 0 && h("p.soft", {}, `${count(preview.held_out, "image")} in validation or test folders will only be scored.`),
      preview.warnings.map((warning) => notice("warn", plain(warning))),
      skippedFiles(preview.skipped));
    onRead();
  }

  return h("section.card.stack.tight", {},
    sources.map((source) =>
      h(".row.apart", {}, h("h2", {}, source.name), button(".quiet.danger", "Remove", () => onRemove(source), `Remove ${source.name}`))),
    content);
}

/** The ways out that a refusal names. A choice changes `options`. */
export function readingOptions(refusal, options, onOptions) {
  const set = (name, value) => {
    options[name] = value;
    onOptions();
  };
  const encoding = h("input", { value: options.name_encoding ?? "", placeholder: "cp437" });
  encoding.onchange = () => set("name_encoding", encoding.value.trim() || undefined);
  const choice = (value, text) => button(options.labels_from === value ? ".primary" : "", text, () => set("labels_from", value));
  return h(".row", {},
    refusal.includes("labels_from") && [choice("top", "Use the top folders"), choice("parent", "Use each image's own folder")],
    refusal.includes("name_encoding") && field("Code page of the file names", encoding));
}
