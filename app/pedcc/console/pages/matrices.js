// A report's details: accuracy by class, distances between classes, and the two matrices.
import { count, h, percent, some } from "../dom.js";
import { heatMap } from "../heatmap.js";
import { card, table } from "../widgets.js";

const SIDE_BY_SIDE = 24; // classes

export const section = (title, columns, items, cells) => items?.length > 0 && card(title, table(columns, items, cells, 6));

export function reportDetails(data) {
  const pair = ({ first, second, distance }) => [first, second, distance.toFixed(2)];
  const weakestFirst = data.classes.toSorted((a, b) => (a.accuracy ?? 2) - (b.accuracy ?? 2));
  return [
    data.matrices ? data.matrices.labels.length > 1 && heatMaps(data.matrices) : h("p.soft", {}, "Matrices are drawn for up to 200 classes."),
    h(".columns", {},
      section("Accuracy by class, weakest first", ["Class", "Images", "Right", ""], weakestFirst, ({ label, images, accuracy }) =>
        [label, images, percent(accuracy), h("progress", { value: accuracy ?? 0, "aria-label": label })]),
      section("Closest pairs", ["Class", "Class", "Distance"], data.closest_pairs, pair),
      section("Closest to earlier classes", ["New", "Earlier", "Distance"], data.nearest_old_classes, pair),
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
