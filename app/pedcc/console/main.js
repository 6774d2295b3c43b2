// Sign in, frame the pages, and show the one that the address names.
import { call } from "./api.js";
import { fill, h } from "./dom.js";
import { classPage } from "./pages/class.js";
import { classesPage } from "./pages/classes.js";
import { newCollection } from "./pages/creating.js";
import { historyPage } from "./pages/history.js";
import { reviewPage } from "./pages/review.js";
import { scorePage } from "./pages/score.js";
import { settingsPage } from "./pages/settings.js";
import { taskPage } from "./pages/task.js";
import { teachPage } from "./pages/teach.js";
import { tryPage } from "./pages/try.js";
import { keepingEntries } from "./place.js";
import { address, addressed, leave, open, refresh, remember, session } from "./state.js";
import { button, field, notice } from "./widgets.js";

const TEACHERS = ["admin", "teach"];
const PAGES = [
  { id: "teach", title: "Teach", roles: TEACHERS, build: teachPage },
  { id: "try", title: "Try", roles: [...TEACHERS, "predict"], build: tryPage },
  { id: "classes", title: "Classes", roles: TEACHERS, build: (label) => (label ? classPage(label) : classesPage()) },
  { id: "review", title: "Review", roles: TEACHERS, build: reviewPage },
  { id: "score", title: "Score", roles: TEACHERS, build: scorePage },
  { id: "tasks", title: "History", roles: TEACHERS, build: (id) => (id ? taskPage(id) : historyPage()) },
  { id: "settings", title: "Settings", roles: ["admin"], build: settingsPage },
];

const app = document.getElementById("app");
const brand = () => h(".brand", {}, h("img", { src: "console/logo.svg", alt: "" }), h("span", {}, "pedcc"));
const failure = (error) => [notice("bad", error.message), h("", {}, button("", "Try again", refresh))];
let drawn = {};

async function show() {
  if (location.hash.startsWith("#key=")) {
    remember({ key: decodeURIComponent(location.hash.slice(5)), role: null });
    history.replaceState(null, "", location.pathname);
  }
  if (!session.key) return signIn();
  if (!session.role && !(await identify())) return;
  const { page: id, subject, collection } = addressed();
  if (collection && !session.confined) remember({ collection });
  const pages = PAGES.filter((page) => page.roles.includes(session.role));
  const page = pages.find((candidate) => candidate.id === id) ?? pages[0];
  const place = address(page.id, page.id === id ? subject : undefined);
  history.replaceState(null, "", place);
  // The same page stays in use until its new content is there.
  const stays = drawn.place === place && drawn.main.isConnected;
  if (!stays) leave();
  const main = stays ? drawn.main : frame(pages, page);
  const drawing = (drawn = { place, page, main });
  listCollections(app.querySelector(".side select"));
  const content = await Promise.try(page.build, subject).catch(failure);
  if (drawn === drawing) keepingEntries(main, () => fill(main, content));
}

async function identify() {
  if (/[^ -~]/.test(session.key)) return signIn("That is not a key: it holds characters that no key has.");
  try {
    const { role, collection, collections } = await call("GET", "me");
    if (role === "monitor") return signIn("This key only reads metrics.");
    const isUsable = role !== "predict" || collections.includes(session.collection);
    remember({ role, confined: Boolean(collection), collection: collection ?? (isUsable ? session.collection : (collections[0] ?? "default")) });
    return true;
  } catch (error) {
    // An outage is no fault of the key.
    if (error.status === 401) signIn(error.message);
    else fill(app, h("main.centred", {}, h(".card.stack.sign-in", {}, brand(), failure(error))));
  }
}

function frame(pages, page) {
  const main = h("main.stack", { tabIndex: -1 }, h("p.soft.loading", { role: "status" }, "Loading…"));
  fill(app, h(".shell", {}, side(pages, page), main));
  document.title = `${page.title} · ${session.collection} · pedcc`;
  const picking = drawn.page === page && document.activeElement.closest(".side .picker");
  if (!picking) main.focus({ preventScroll: true });
  scrollTo(0, 0);
  return main;
}

function side(pages, current) {
  const links = pages.map((page) => h("a", { href: address(page.id), "aria-current": page === current ? "page" : null }, page.title));
  const control = h("select", { disabled: session.confined }, h("option", {}, session.collection));
  control.onchange = () => open(current.id, undefined, control.value);
  const picker = h(".picker", {}, field("Collection", control), session.role === "admin" && button("", "+", newCollection, "New collection"));
  return h("aside.side", {}, h("", {}, brand(), picker, h("nav", {}, links), button(".quiet", "Sign out", () => signIn())));
}

function listCollections(control) {
  call("GET", "me").then(({ collections }) => {
    const names = new Set([session.collection, ...collections].sort());
    fill(control, [...names].map((name) => h("option", { selected: name === session.collection }, name)));
  }, () => {}); // the page shows the same error
}

function signIn(problem) {
  remember({ key: null, role: null });
  leave();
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
