// The pieces that pages are made of.
import { fill, h } from "./dom.js";
import { address } from "./state.js";
import { plain } from "./words.js";

export const heading = (title, summary, ...actions) =>
  h("header.row.apart", {}, h("", {}, h("h1", {}, title), h("p.soft", {}, summary)), h(".row", {}, actions));

export const card = (title, ...content) => h("section.card.stack.tight", {}, title && h("h2", {}, title), content);

export const notice = (tone, ...content) => h(`.notice.${tone}`, { role: tone === "bad" ? "alert" : null }, content);

export const field = (name, control) => h("label.field", {}, h("span", {}, name), control);

export const actions = (...buttons) => h(".row.end", {}, buttons);

export const nothingTaught = () =>
  h(".card.empty.stack.tight", {},
    h("h2", {}, "Nothing has been taught yet"),
    h("p.soft", {}, "A few photos of each class are enough to start."),
    h("a", { href: address("teach") }, "Teach the first classes"));

export const figure = (value, meaning) => h(".card", {}, h("strong", {}, value), h("span.soft", {}, meaning));

/** Its content is built when it is first opened. */
export function details(title, build) {
  const content = h(".stack");
  const element = h("details", {}, h("summary", {}, title), content);
  element.addEventListener("toggle", async () => {
    if (!content.hasChildNodes()) fill(content, await Promise.try(build).catch((error) => notice("bad", error.message)));
  });
  return element;
}

/** Builds only the first items into `list`, so that ten thousand stay quick. Returns the button that adds more. */
function inSteps(list, items, build, first, step) {
  const more = button(".quiet", "", () => extend(step));
  function extend(added) {
    list.append(...items.slice(list.children.length, list.children.length + added).map(build));
    more.hidden = list.children.length === items.length;
    fill(more, `Show more (${(items.length - list.children.length).toLocaleString()} left)`);
  }
  extend(first);
  return more;
}

export function gallery(items, tile, step = 60) {
  const grid = h(".gallery");
  return [grid, inSteps(grid, items, tile, step, step)];
}

export function select(name, choices, chosen) {
  const options = Object.entries(choices).map(([value, text]) => h("option", { value, selected: value === chosen }, text));
  return h("select", { name }, options);
}

export function toast(message, tone = "good") {
  const element = notice(tone, message);
  document.getElementById("toasts").replaceChildren(element);
  setTimeout(() => element.remove(), tone === "bad" ? 12000 : 5000);
}

/** A button that cannot be pressed twice at once, and shows what went wrong. */
export function button(style, text, action, description) {
  let busy = false;
  async function onclick() {
    if (busy) return;
    busy = true;
    try {
      await action();
    } catch (error) {
      toast(error.message, "bad");
    } finally {
      busy = false;
    }
  }
  return h(`button${style}`, { type: "button", onclick, "aria-label": description }, text);
}

export function table(columns, items, cells, first = 100) {
  const body = h("tbody");
  const more = inSteps(body, items, (item) => h("tr", {}, cells(item).map((cell) => h("td", {}, cell))), first, 100);
  const head = h("thead", {}, h("tr", {}, columns.map((name) => h("th", { scope: "col" }, name))));
  return h(".scroll", {}, h("table", {}, head, body), more);
}

export function skippedFiles(skipped) {
  if (!skipped.length) return null;
  return h("details", { open: skipped.length <= 5 },
    h("summary", {}, `${skipped.length.toLocaleString()} skipped`),
    table(["File", "Why"], skipped, (skip) => [skip.name, plain(skip.reason)], 20));
}
