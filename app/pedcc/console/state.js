// What the console remembers, each thing for as long as it holds: for a tab, for a key in a collection, or for a visit to a page.

export const session = {
  key: sessionStorage.getItem("key"),
  collection: localStorage.getItem("collection") ?? "default",
  role: null,
  confined: false,
};

let things = new Map();
let visiting = new AbortController();

export function remember(changes) {
  const before = [session.key, session.collection].join();
  Object.assign(session, changes);
  if (before !== [session.key, session.collection].join()) things = new Map();
  if (session.key) sessionStorage.setItem("key", session.key);
  else sessionStorage.removeItem("key");
  localStorage.setItem("collection", session.collection);
}

/** It outlives the page, and never reaches another key or collection. */
export function kept(name, make) {
  if (!things.has(name)) things.set(name, make());
  return things.get(name);
}

/** A signal that is aborted when the user leaves the page. Dialogs, the camera and polling end with it. */
export const visit = () => visiting.signal;

export function leave() {
  visiting.abort();
  visiting = new AbortController();
}

/** Draw the page again from what the service says. */
export const refresh = () => dispatchEvent(new Event("refresh"));

export function address(page, subject, collection = session.collection) {
  return `#/${page}${subject === undefined ? "" : `/${encodeURIComponent(subject)}`}?${new URLSearchParams({ collection })}`;
}

export function addressed() {
  const [, page, subject, query] = location.hash.match(/^#\/([^/?]*)(?:\/([^?]*))?(?:\?(.*))?/) ?? [];
  return { page, subject: subject && new URLSearchParams(`is=${subject}`).get("is"), collection: new URLSearchParams(query).get("collection") };
}

export const open = (...place) => (location.hash = address(...place));

export function replace(...place) {
  history.replaceState(null, "", address(...place));
  refresh();
}

addEventListener("beforeunload", (event) => {
  if ([...things.values()].some((thing) => thing.unsent?.())) event.preventDefault();
});
