// Build elements. Strings only ever become text nodes, so labels and file names stay text.
import { keepingFocus } from "./place.js";

/** h("button.primary", {onclick}, "Teach"). Children may be nested in arrays; false and null are left out. */
export function h(selector, properties, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(properties ?? {})) {
    if (value === undefined || value === null) continue;
    if (name.startsWith("aria-") || name === "list") element.setAttribute(name, value);
    else element[name] = value;
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  keepingFocus(element, () => element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0)));
  return element;
}

export const percent = (share) => (share === null ? "–" : `${(100 * share).toFixed(share === 1 ? 0 : 1)}%`);

export function count(number, noun) {
  return `${number.toLocaleString()} ${noun}${number === 1 ? "" : noun.endsWith("s") ? "es" : "s"}`;
}

export function tally(fresh, held, moved, removed) {
  const others = Object.entries({ "already taught": held, "moved from another class": moved, removed }).filter(([, number]) => number);
  return `${[count(fresh, "new image"), ...others.map(([what, number]) => `${number.toLocaleString()} ${what}`)].join(", ")}.`;
}

export function some(labels, most = 4) {
  const shown = labels.slice(0, most).join(", ");
  return labels.length > most ? `${shown} and ${(labels.length - most).toLocaleString()} more` : shown;
}

export function when(time) {
  return h("time", { dateTime: time }, new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }));
}
