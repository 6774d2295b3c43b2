// Show images. Stored ones are fetched with the key, once they scroll into view.
import { call, everything } from "./api.js";
import { h } from "./dom.js";

const loaders = new WeakMap();
const watcher = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    watcher.unobserve(target);
    loaders.get(target)();
  }
}, { rootMargin: "300px" });

async function show(image, blob) {
  image.src = URL.createObjectURL(blob);
  await image.decode().finally(() => URL.revokeObjectURL(image.src));
}

function lazily(image, load) {
  loaders.set(image, () => load().catch(() => image.classList.add("absent")));
  watcher.observe(image);
  return image;
}

/** A file of the user's. The service renders what the browser cannot, such as HEIC and TIFF. */
export function picture(selector, file, alt) {
  const image = h(selector, { alt });
  return lazily(image, () => show(image, file).catch(async () => show(image, await call("POST", "predict/picture", { body: file }))));
}

/** `path` is that of a taught image or of one that waits for review. */
export function thumbnail(path, alt) {
  const image = h("img.photo", { alt });
  return lazily(image, async () => show(image, await call("GET", `${path}/thumbnail`)));
}

/** A class's first photo. */
export function cover(label) {
  const image = h("img.photo", { alt: "" });
  return lazily(image, async () => {
    const [first] = await everything("images", { label }, 1);
    await show(image, await call("GET", `images/${first.id}/thumbnail`));
  });
}

/** A picture that is ticked while its id is in the set `chosen`. */
export function choice(image, id, name, chosen, onChange) {
  const box = h("input", { type: "checkbox", checked: chosen.has(id), "aria-label": name });
  box.onchange = () => {
    chosen[box.checked ? "add" : "delete"](id);
    onChange();
  };
  return h("label.choice", { title: name }, image, box);
}
