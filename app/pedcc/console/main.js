// Sign in, frame the pages, and show the one that the address names.
import { call, everything, refresh, remember, session } from "./api.js";
import { fill, h } from "./dom.js";
import { classesPage } from "./pages/classes.js";
import { newCollection } from "./pages/collection.js";
import { expertsPage } from "./pages/experts.js";
import { historyPage } from "./pages/history.js";
import { settingsPage } from "./pages/settings.js";
import { taskPage, tasksPage } from "./pages/tasks.js";
import { teachPage } from "./pages/teach.js";
import { tryPage } from "./pages/try.js";
import { keepingEntries } from "./place.js";
import { button, field, notice } from "./widgets.js";

const PAGES = [
  { id: "teach", title: "Teach", roles: ["admin", "teach"], build: teachPage },
  { id: "try", title: "Try", roles: ["admin", "teach", "predict"], build: tryPage },
  { id: "classes", title: "Classes", roles: ["admin", "teach"], build: classesPage },
  { id: "tasks", title: "Tasks", roles: ["admin", "teach"], build: (id) => (id ? taskPage(id) : tasksPage()) },
  { id: "experts", title: "Experts", roles: ["admin"], build: expertsPage },
  { id: "history", title: "History", roles: ["admin"], build: historyPage },
  { id: "settings", title: "Settings", roles: ["admin"], build: settingsPage },
];

const app = document.getElementById("app");
const brand = () => h(".brand", {}, h("img", { src: "console/logo.svg", alt: "" }), h("span", {}, "pedcc"));
let confined = false;
let drawn = {};

async function show() {
  if (location.hash.startsWith("#key=")) {
    remember({ key: decodeURIComponent(location.hash.slice(5)), role: null });
    history.replaceState(null, "", location.pathname);
  }
  if (!session.key) return signIn();
  if (!session.role) {
    try {
      if (/[^ -~]/.test(session.key)) throw new Error("That is not a key: it holds characters that no key has.");
      const { role, collection } = await call("GET", "me");
      if (role === "monitor") throw new Error("This key only reads metrics.");
      confined = Boolean(collection);
      remember({ role, collection: collection ?? session.collection });
    } catch (error) {
      return signIn(error.message);
    }
  }
  const pages = PAGES.filter((page) => page.roles.includes(session.role));
  const [, id, argument] = location.hash.split("/");
  const page = pages.find((candidate) => candidate.id === id) ?? pages[0];
  const subject = [page.id, argument, session.collection].join("/");
  // The same page stays in use until its new content is there.
  const stays = drawn.subject === subject && drawn.main.isConnected;
  if (stays) listCollections(app.querySelector(".side select"));
  const main = stays ? drawn.main : frame(pages, page);
  const drawing = (drawn = { subject, page, main });
  let content;
  try {
    content = await page.build(argument);
  } catch (error) {
    content = [notice("bad", error.message), h("", {}, button("", "Try again", refresh))];
  }
  if (drawn === drawing) keepingEntries(main, () => fill(main, content));
}

function frame(pages, page) {
  const main = h("main.stack", { tabIndex: -1 }, h("p.soft.loading", { role: "status" }, "Loading…"));
  fill(app, h(".shell", {}, side(pages, page), main));
  document.title = `${page.title} · pedcc`;
  const picking = drawn.page === page && document.activeElement.closest(".picker");
  if (!picking) main.focus({ preventScroll: true });
  return main;
}

function side(pages, current) {
  const links = pages.map((page) => h("a", { href: `#/${page.id}`, "aria-current": page === current ? "page" : null }, page.title));
  return h("aside.side", {}, h("", {}, brand(), picker(), h("nav", {}, links), button(".quiet", "Sign out", () => signIn())));
}

/** Only the admin key can list collections. A lesser one types the name. */
function picker() {
  const isAdmin = session.role === "admin";
  const control = isAdmin ? h("select", {}, h("option", {}, session.collection)) : h("input", { value: session.collection, disabled: confined });
  control.onchange = () => {
    remember({ collection: control.value.trim() || "default" });
    history.replaceState(null, "", location.hash.split("/").slice(0, 2).join("/"));
    refresh();
  };
  listCollections(control);
  return h(".picker", {}, field("Collection", control), isAdmin && button("", "+", newCollection, "New collection"));
}

function listCollections(control) {
  if (session.role !== "admin") return;
  everything("admin/collections").then((collections) => {
    const names = new Set([session.collection, ...collections.map(({ name }) => name)].sort());
    fill(control, [...names].map((name) => h("option", { selected: name === session.collection }, name)));
  }, () => {}); // the page shows the same error
}

function signIn(problem) {
  remember({ key: null, role: null });
  const key = h("input", { type: "password", required: true, autocomplete: "current-password" });
  function onsubmit(event) {
    event.preventDefault();
    remember({ key: key.value.trim() });
    show();
  }
  fill(app, h("main.centred", {}, h("form.card.stack.sign-in", { onsubmit },
    brand(),
    h("h1", {}, "Sign in"),
    problem && notice("bad", problem),
    field("API key", key),
    h("button.primary", {}, "Sign in"),
    h("p.soft", {}, "The terminal that runs ", h("code", {}, "pedcc serve"), " says where the key is, and shows a link that signs in."))));
  key.focus();
}

addEventListener("hashchange", show);
addEventListener("refresh", show);
addEventListener("key-refused", () => signIn("The key no longer works."));
// A file dropped beside a drop zone would otherwise replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
show();
