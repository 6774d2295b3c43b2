// A task's report. It leads with what to do next.
import { everything } from "../api.js";
import { count, fill, h, percent } from "../dom.js";
import { thumbnail } from "../pictures.js";
import { button, card, details, figure, gallery, notice } from "../widgets.js";
import { changeImages } from "./class.js";
import { classTile } from "./classes.js";
import { reportDetails, section } from "./matrices.js";
import { thresholds } from "./thresholds.js";

const METHODS = {
  validation: "on the validation folders",
  "leave-one-out": "with each photo treated as new",
  training: "on the photos that it learned",
  evaluation: "on the photos sent",
};
const MOST_DOUBTS = 100;
const MOST_PAIRS = 6;

export function report(task, data) {
  const { accuracy, mean_recall: recall, inspection, changes } = data;
  const mistakes = (title, items) => section(title, ["File", "Label", "Answered"], items, (m) => [m.name, m.label, m.answered]);
  return [
    h(".figures", {},
      accuracy !== null && figure(percent(accuracy), `right ${METHODS[data.method]}`),
      recall !== null && percent(recall) !== percent(accuracy) && figure(percent(recall), "with each class counting alike"),
      inspection && figure(`${inspection.good_rejected} of ${inspection.good}`, "good parts rejected"),
      inspection?.bad > 0 && figure(`${inspection.bad_missed} of ${inspection.bad}`, "bad parts missed"),
      data.test && figure(percent(data.test.accuracy), "right on the test folder"),
      changes && figure(percent(changes.accuracy), `right with version ${changes.against}`),
      figure(data.images.toLocaleString(), "photos scored")),
    thresholds(data),
    task.kind === "learn" && doubts(task),
    data.confusions.length > 0 && card("Mixed up most often", h(".confusions", {}, data.confusions.slice(0, MOST_PAIRS).map(({ label, answered, images }) =>
      h(".stack.tight", {}, h(".pair", {}, classTile(label), classTile(answered)), h("span.soft", {}, `${count(images, "photo")} of the first taken for the second`))))),
    data.need_more_images.length > 0 && card("More photos would help", gallery(data.need_more_images, (label) => classTile(label), 12)),
    task.kind === "evaluate" && [mistakes("Answered wrongly", data.wrong), mistakes("Right in the other version", changes?.broken)],
    details("Details", () => reportDetails(data)),
  ];
}

/** They are ranked against the collection as it is now, which can take a while, so they fill in later. */
function doubts(task) {
  const element = h("", { hidden: true });
  function tile({ id, name, label, suggested }) {
    const decide = (body, said) => () => changeImages(body).then(() => fill(choices, h("span.badge.good.label", {}, said)));
    const choices = h(".stack.tight", {},
      button(".label", `It is ${suggested}`, decide({ relabel: [{ id, label: suggested }] }, `Now ${suggested}`), `Move ${name} to ${suggested}`),
      button(".quiet.danger", "Remove", decide({ remove: [id] }, "Removed"), `Remove ${name}`));
    return h(".tile", { title: name }, thumbnail(`images/${id}`, name), h("span.soft.label", {}, `Taught as ${label}`), choices);
  }
  everything("images", { doubtful: true, task: task.id }, MOST_DOUBTS).then(
    (photos) => photos.length > 0 && card("Are these labelled rightly?", h("p.soft", {}, "They look more like another class. Leave those that are right."), gallery(photos, tile, 6)),
    (error) => notice("bad", error.message),
  ).then((content) => (fill(element, content).hidden = !content));
  return element;
}
