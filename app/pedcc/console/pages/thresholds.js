// What each threshold would do on the scored photos, and setting one.
import { call } from "../api.js";
import { h, percent } from "../dom.js";
import { session } from "../state.js";
import { button, card, notice, table, toast } from "../widgets.js";

function use(style, body, said, description) {
  const set = () => call("PATCH", `admin/collections/${session.collection}`, { body }).then(() => toast(said));
  return session.role === "admin" && button(style, style === ".quiet" ? "Use" : "Use this", set, description);
}

export function thresholds({ acceptance, inspection }) {
  return inspection ? inspection.auroc !== null && rejecting(inspection) : acceptance && accepting(acceptance);
}

function accepting({ accept_above: best, summary, thresholds: rows }) {
  const confidence = (threshold) => `${Number((100 * threshold).toPrecision(6))}%`;
  const setter = (style, threshold, description) =>
    use(style, { accept_above: threshold }, `Answers are now accepted from a confidence of ${confidence(threshold)}.`, description);
  return card("When to accept an answer without asking",
    notice(best === null ? "note" : "good", h(".row.apart", {},
      summary.replace(/^With accept_above at [^,]+/, best ? `From a confidence of ${confidence(best)}` : "At any confidence"),
      best !== null && setter(".primary", best, "Use the recommended confidence"))),
    table(["From", "Accepted", "Wrong", "At most", ""], rows.filter((row) => row.error !== null), (row) => [
      confidence(row.threshold), percent(row.accepted), percent(row.error), percent(row.error_at_most),
      setter(".quiet", row.threshold, `Accept from ${confidence(row.threshold)}`),
    ]));
}

function rejecting({ good, bad, threshold: present, thresholds: rows }) {
  return card("How strict to be",
    h("p.soft", {}, "By how unusual a part looks. A choice flags about that share of good parts from now on."),
    table(["Good rejected", "Bad missed", ""], rows, ({ threshold, good_rejected: rejected, bad_missed: missed }) => {
      const share = Math.min(0.5, Math.max(rejected, 0.5) / good);
      return [`${rejected} of ${good}`, `${missed} of ${bad}`,
        threshold === present ? h("span.badge", {}, "as scored") : use(".quiet", { unknown_rate: share }, `About ${percent(share)} of good parts will be flagged.`)];
    }));
}
