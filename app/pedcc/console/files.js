// Get files from the user: by dropping or by a file chooser. Each comes as {path, file}.
import { h } from "./dom.js";
import { button, toast } from "./widgets.js";

export const isArchive = (file) => /\.(zip|tar|tgz|gz|bz2|xz)$/i.test(file.name);
export const isTable = (file) => /\.(csv|tsv|jsonl|ndjson)$/i.test(file.name);
export const mayHoldLabels = (file) => isTable(file) || /\.(json|txt|xml|md|xls[xmb]?|ods|numbers|parquet)$/i.test(file.name);

const isHidden = (name) => name.startsWith(".");

export function acceptDrops(element, onFiles) {
  element.ondragover = (event) => {
    event.preventDefault();
    element.classList.add("over");
  };
  element.ondragleave = () => element.classList.remove("over");
  element.ondrop = (event) => {
    event.preventDefault();
    element.classList.remove("over");
    // Entries have to be taken before the handler returns.
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    const dropped = items.map((item) => item.webkitGetAsEntry() ?? item.getAsFile());
    Promise.all(dropped.map((entry) => walk(entry, "")))
      .then((found) => onFiles(found.flat()))
      .catch((error) => toast(`The files could not be read: ${error.message}`, "bad"));
  };
  return element;
}

async function walk(entry, folder) {
  const path = folder + entry.name;
  if (entry instanceof File) return [{ path, file: entry }];
  if (isHidden(entry.name)) return [];
  if (entry.isFile) return [{ path, file: await new Promise((resolve, reject) => entry.file(resolve, reject)) }];
  const reader = entry.createReader();
  const found = [];
  for (let some; (some = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; ) {
    found.push(await Promise.all(some.map((child) => walk(child, `${path}/`))));
  }
  return found.flat(2);
}

export function chooser(text, properties, onFiles, style = "") {
  const input = h("input", { type: "file", hidden: true, ...properties });
  input.onchange = () => {
    const chosen = [...input.files].map((file) => ({ path: file.webkitRelativePath || file.name, file }));
    input.value = "";
    onFiles(chosen.filter(({ path }) => !path.split("/").some(isHidden)));
  };
  return [button(style, text, () => input.click()), input];
}

export function download(blob, name) {
  const link = h("a", { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}
