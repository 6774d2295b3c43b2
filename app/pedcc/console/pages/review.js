// The piles of photos that it was unsure about, to label or dismiss.
import { call, everything, follow } from "../api.js";
import { count, h, when } from "../dom.js";
import { labelForm } from "../labels.js";
import { choice, thumbnail } from "../pictures.js";
import { address, kept, refresh, session } from "../state.js";
import { button, heading, toast } from "../widgets.js";

const PILES = 20;
const SUGGESTED = 3;

export async function reviewPage() {
  const [items, classes] = await Promise.all([everything("reviews"), everything("classes")]);
  const [piles, labels] = [[...Map.groupBy(items, (item) => item.pile).values()], classes.map(({ label }) => label)];
  const title = heading("Review", "Photos that it was unsure about. Look-alikes lie together, so a new product is one pile.", button("", "Look again", refresh));
  if (!piles.length) {
    return [title, h(".card.empty.stack.tight", {},
      h("h2", {}, "Nothing waits for review"),
      h("p.soft", {}, "Photos are kept here only if the collection is set to keep them."),
      session.role === "admin" && h("a", { href: address("settings") }, "Open the settings"))];
  }
  return [title, piles.slice(0, PILES).map((pile) => pileCard(pile, labels)), piles.length > PILES && h("p.soft", {}, `${count(piles.length - PILES, "smaller pile")} will follow.`)];
}

function pileCard(pile, labels) {
  // The exceptions are remembered, so that they outlast the decision on another pile.
  const spared = kept("spared", () => new Set());
  const chosen = { has: (id) => !spared.has(id), add: (id) => spared.delete(id), delete: (id) => spared.add(id) };

  async function decide(body) {
    const ids = pile.map(({ id }) => id).filter(chosen.has);
    if (!ids.length) throw new Error("Tick at least one photo.");
    const decided = await call("POST", "reviews/decisions", { body: body(ids) });
    pile.forEach(({ id }) => spared.delete(id));
    refresh();
    return decided;
  }

  async function teach(label) {
    const { task, labelled } = await decide((ids) => ({ label: ids.map((id) => ({ id, label })) }));
    toast(`Teaching ${count(labelled, "photo")} as ${label}…`, "note");
    follow(task).then((ended) => {
      if (ended?.status === "succeeded") toast([`Taught as ${label}.`, ...ended.warnings].join(" "), ended.warnings.length ? "warn" : "good");
      else if (ended) toast(`${ended.error ?? "The task was cancelled."} History can retry it.`, "bad");
    }, (error) => toast(error.message, "bad"));
  }

  const guesses = [...Map.groupBy(pile, (item) => item.label)].sort(([, a], [, b]) => b.length - a.length).slice(0, SUGGESTED);
  const seen = pile.reduce((sum, item) => sum + item.copies, 0);
  const tile = (item) => choice(thumbnail(`reviews/${item.id}`, ""), item.id, `${item.unknown ? "Unknown" : item.label}, ${new Date(item.created_at).toLocaleString()}`, chosen, () => {});
  return h("section.card.stack.tight", {},
    h(".row.apart", {}, h("h2", {}, count(pile.length, "photo")), h("span.soft", {}, seen > pile.length && `seen ${seen} times · `, "last on ", when(pile.at(-1).created_at))),
    h(".gallery.small", {}, pile.map(tile)),
    h(".row.apart.top", {},
      labelForm("The ticked ones are", "Teach them", labels, teach),
      h(".row", {},
        guesses.filter(([label]) => labels.includes(label)).map(([label]) => button(".label", label, () => teach(label), `Teach them as ${label}`)),
        button(".quiet.danger", "Dismiss", () => decide((dismiss) => ({ dismiss }))))));
}
