// A task's report: how well it does, what to fix, and the two heat maps.
import { count, h, percent, some } from "../dom.js";
import { heatMap } from "../heatmap.js";
import { card, notice, table } from "../widgets.js";

const METHODS = {
  validation: "on the validation folders",
  "leave-one-out": "by leave-one-out on the gate",
  training: "on its own training images",
  evaluation: "on the images sent",
};
const SIDE_BY_SIDE = 24; // classes

export function report(task, data) {
  const figure = (value, meaning) => h(".card", {}, h("strong", {}, value), h("span.soft", {}, meaning));
  const section = (title, columns, items, cells) => items?.length > 0 && card(title, table(columns, items, cells, 6));
  const mistakes = (title, items) => section(title, ["File", "Label", "Answered"], items, (m) => [m.name, m.label, m.answered]);
  const pair = ({ first, second, distance }) => [first, second, distance.toFixed(2)];
  const weakestFirst = data.classes.toSorted((a, b) => (a.accuracy ?? 2) - (b.accuracy ?? 2));
  return [
    h(".figures", {},
      figure(percent(data.accuracy), `right ${METHODS[data.method]}`),
      data.mean_recall !== null && data.mean_recall !== data.accuracy && figure(percent(data.mean_recall), "with each class counting alike"),
      data.inspection && figure(`${data.inspection.good_rejected} of ${data.inspection.good}`, "good parts rejected"),
      data.inspection?.bad > 0 && figure(`${data.inspection.bad_missed} of ${data.inspection.bad}`, "bad parts missed"),
      data.test && figure(percent(data.test.accuracy), "right on the test folder"),
      data.changes && figure(percent(data.changes.accuracy), `right with version ${data.changes.against}`),
      figure(data.images.toLocaleString(), "images scored"),
      figure(task.version, "version")),
    data.need_more_images.length > 0 && notice("warn", `More photos would help: ${some(data.need_more_images, 12)}.`),
    data.matrices ? data.matrices.labels.length > 1 && heatMaps(data.matrices) : h("p.soft", {}, "Heat maps are drawn for up to 200 classes."),
    h(".columns", {},
      section("Accuracy by class, weakest first", ["Class", "Images", "Right", ""], weakestFirst, ({ label, images, accuracy }) =>
        [label, images, percent(accuracy), h("progress", { value: accuracy ?? 0, "aria-label": label })]),
      section("Closest pairs", ["Class", "Class", "Distance"], data.closest_pairs, pair),
      section("Confusions", ["Class", "Answered", "Images"], data.confusions, (c) => [c.label, c.answered, c.images]),
      section("Closest to earlier classes", ["New", "Earlier", "Distance"], data.nearest_old_classes, pair),
      mistakes("May be mislabelled", data.look_mislabelled),
      mistakes("Answered wrongly", data.wrong),
      mistakes("Right in the other version", data.changes?.broken),
      section("Refinement", ["Trained again on", "Validation", ""], data.refinement, (round) =>
        [some(round.underfitting, 8) || "Basic training", percent(round.accuracy), round.kept && h("span.badge", {}, "kept")])),
  ];
}

function heatMaps({ labels, distances, confusions }) {
  const between = distances.flatMap((row, index) => row.filter((value, column) => column !== index && value !== null));
  const [least, most] = between.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, 0]);
  const totals = confusions.map((row) => row.reduce((sum, images) => sum + images));
  const answers = confusions.some((row) => row.at(-1)) ? [...labels, "(another class)"] : labels;
  return h(labels.length > SIDE_BY_SIDE ? ".stack" : ".columns", {},
    card("Distances: the stronger, the closer", heatMap({
      name: "Distances between classes",
      rows: labels,
      columns: labels,
      colour: () => "99 91 235",
      strength: (row, column) => (row === column || distances[row][column] === null ? null : ((most - distances[row][column] + 1e-9) / (most - least + 1e-9)) ** 2),
      describe: (row, column) => `${labels[row]} to ${labels[column]}: ${distances[row][column]?.toFixed(3) ?? "not measured"}`,
    })),
    card("Confusions: mistakes are red", heatMap({
      name: "Confusions",
      rows: labels,
      columns: answers,
      colour: (row, column) => (row === column ? "22 150 98" : "222 45 70"),
      strength: (row, column) => (confusions[row][column] / (totals[row] || 1)) ** (row === column ? 1 : 0.35),
      describe: (row, column) => `${labels[row]} answered as ${answers[column]}: ${confusions[row][column]} of ${count(totals[row], "image")}`,
    })));
}
