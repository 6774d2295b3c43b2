// What has been gathered to teach, and sending it. The page draws this, and keeps nothing of its own.
import { call } from "../api.js";
import { count } from "../dom.js";
import { isArchive, isTable, mayHoldLabels } from "../files.js";
import { tar } from "../tar.js";

export const emptyClass = () => ({ label: "", photos: [], removed: [] });

export class Draft extends EventTarget {
  classes = [emptyClass(), emptyClass()];
  sources = []; // folders, archives and tables
  options = {}; // how to read those
  reading = null;
  preview = null;
  replaces = false;
  upload = null; // {value, max} while it is being sent
  problem = null;

  filled = () => this.classes.filter((entry) => entry.photos.length);
  unsent = () => this.filled().length + this.sources.length > 0;

  /** `part` is "classes", "sources", or "summary" for the rest. */
  changed(part) {
    this.dispatchEvent(new Event(part));
    if (part !== "summary") this.changed("summary");
  }

  reread() {
    this.reading = this.preview = null;
    this.changed("sources");
  }

  /** A choice of how to read them was made for other files. */
  removeSources(gone) {
    this.sources = this.sources.filter((source) => !gone.includes(source));
    this.options = {};
    this.reread();
  }

  /** Return whether some photos wait for a class name. */
  take(entries) {
    const folders = Map.groupBy(entries, ({ path }) => (path.includes("/") ? path.split("/")[0] : ""));
    const loose = (folders.get("") ?? []).map(({ file }) => file);
    folders.delete("");
    const before = this.sources.length;
    for (const [name, inside] of folders) this.sources.push({ name, archive: tar(inside) });
    let photos = loose.filter((file) => !isArchive(file) && !mayHoldLabels(file));
    // Notes and sidecars that come with loose photos stay with them, and are listed as skipped.
    const withTable = loose.some(isTable);
    const ofPhotos = (file) => photos.length > 0 && !withTable && mayHoldLabels(file);
    const notes = loose.filter(ofPhotos);
    for (const file of loose.filter((file) => (isArchive(file) || mayHoldLabels(file)) && !ofPhotos(file))) {
      this.sources.push({ name: file.name, archive: file });
    }
    photos = [...photos, ...notes];
    if (this.sources.some(isTable) && (this.sources.every(mayHoldLabels) || (withTable && photos.length))) {
      // The table labels the photos that have no class yet, whichever was dropped first.
      const unnamed = this.classes.filter((entry) => !entry.label.trim());
      const listed = [...unnamed.flatMap((entry) => entry.photos.splice(0)), ...photos.splice(0)];
      if (listed.length) this.sources.push({ name: count(listed.length, "photo"), archive: tar(listed.map((file) => ({ path: file.name, file }))) });
    }
    this.classes = this.classes.filter((entry) => entry.label || entry.photos.length);
    if (photos.length) this.classes.push({ ...emptyClass(), photos });
    if (this.sources.length > before) this.reread();
    this.changed("classes");
    return photos.length > 0;
  }

  /** Resolves to the task, if there is one. Whatever is added meanwhile stays in the draft. */
  async send() {
    const [sources, sent] = [[...this.sources], new Map(this.filled().map((entry) => [entry, new Set(entry.photos)]))];
    try {
      if (this.filled().some((entry) => !entry.label.trim())) throw new Error("Give every class that has photos a name.");
      const body = new FormData();
      body.append("options", JSON.stringify({ ...this.options, replace: this.replaces }));
      if (sent.size) body.append("archive", withLabelTable(this.filled()), "Photos");
      for (const source of sources) body.append("archive", source.archive, source.name);
      Object.assign(this, { upload: {}, problem: null }).changed("summary");
      const task = await call("POST", "tasks", { body, onProgress: (value, max) => Object.assign(this, { upload: { max, value } }).changed("summary") });
      for (const [entry, photos] of sent) entry.photos = entry.photos.filter((photo) => !photos.has(photo));
      this.classes = this.classes.filter((entry) => entry.photos.length || (entry.label && !sent.has(entry)));
      if (!this.classes.length) this.classes.push(emptyClass(), emptyClass());
      this.replaces = false;
      this.removeSources(sources);
      this.changed("classes");
      return task;
    } catch (error) {
      this.problem = error.message;
    } finally {
      Object.assign(this, { upload: null }).changed("summary");
    }
  }
}

/** A table, not folders, so that a label may hold any character. */
function withLabelTable(classes) {
  const photos = classes.flatMap((entry) => entry.photos.map((file) => ({ file, label: entry.label })));
  const entries = photos.map((photo, index) => ({ ...photo, path: `${index + 1}-${photo.file.name}` }));
  const rows = entries.map(({ path, label }) => `${JSON.stringify({ file_name: path, label })}\n`);
  return tar([...entries, { path: "metadata.jsonl", file: new Blob(rows) }]);
}
