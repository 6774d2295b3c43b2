// Say things in the words of someone who runs a shop or a line.
import { count, some } from "./dom.js";

const SETTINGS = {
  accept_above: "the confidence to accept from",
  keep_images: "keeping photos",
  pixel_range: "black and white in 16-bit images",
  unknown_rate: "the share to flag",
  normal: "the label of good parts",
};
const API_WORDS = [
  [/; `skipped` gives each reason\./, "."],
  [/Set the option labels_from:/, "Choose which folders are the classes:"],
  [/set the option labels_from/, "choose the folders below"],
  [/Set the option name_encoding to/, "Enter below"],
  [/ Send it by itself as `archive`\./, " Add it by itself."],
  [/send them with a label/, "add them under a class name"],
  [/Turn on keep_images/, "Turn on keeping photos in Settings"],
  [/`replace`/, "Replace ticked"],
  [/Teach it first: POST.*/, "Teach it first."],
  [/has no expert yet/, "has not been taught yet"],
  [/^(?:In (?:the body|`options`): )?(?:\w+\.\d+\.)?(?:label|name|group|metadata): (?:Value error, )?/, ""],
  [/^collection: String should match.*/, "There is no such collection."],
  [/^(Changed the settings: )(.*)\.$/, (_, start, names) => `${start}${names.split(", ").map((name) => SETTINGS[name] ?? name).join(", ")}.`],
];

export const plain = (message) => API_WORDS.reduce((text, [from, to]) => text.replace(from, to), message);

const isNothingNew = (task) => task.kind === "learn" && task.status === "succeeded" && !task.expert_id && !task.removed;

export const isUndoable = (task) => ["learn", "change"].includes(task.kind) && task.status === "succeeded" && !isNothingNew(task);

export const learned = (task) => `${count(task.classes.length, "class")} from ${count(task.accepted, "image")}`;

function changes({ relabelled, removed }) {
  if (!relabelled) return `Removed ${count(removed, "image")}`;
  return `Relabelled ${count(relabelled, "image")}${removed ? ` and removed ${removed.toLocaleString()}` : ""}`;
}

/** What a task did, once it has succeeded. */
export function outcome(task) {
  if (task.kind === "evaluate") return `Scored ${count(task.accepted, "image")}`;
  if (task.kind === "rebuild") return `Rebuilt as version ${task.version}`;
  if (task.kind === "tuning") return "The tuning has ended";
  if (isNothingNew(task)) return "Nothing new";
  if (task.kind === "change" || (task.removed && !task.accepted)) return changes(task);
  if (!task.accepted) return `Learned ${count(task.classes.length, "class")} again`;
  // `classes` also has those that gained nothing.
  return `Learned ${task.already_taught ? count(task.accepted, "image") : learned(task)}`;
}

export const doing = (task) =>
  ({ rebuild: "Rebuilding", tuning: "Tuning on your photos" })[task.kind] ?? `${task.kind === "learn" ? "Learning" : "Scoring"} ${learned(task)}`;

export function gist(task) {
  const named = ["learn", "change"].includes(task.kind) && some(task.classes);
  return [task.status === "succeeded" ? outcome(task) : doing(task), named].filter(Boolean).join(": ");
}

export const sender = ({ key_id: id, key_name: name }) => name ?? { admin: "the admin key", null: "started by itself" }[id] ?? "a key with no name";
