// A square matrix as a labelled heat map. Pointing at a cell, or the arrow keys, reads it out.
import { fill, h } from "./dom.js";

const MOVES = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const LONGEST = 24;

/** `strength(row, column)` is from 0 to 1, or null; `colour(row, column)` is "r g b". */
export function heatMap({ name, rows, columns, strength, colour, describe }) {
  const cell = Math.max(11, Math.min(34, Math.floor(330 / rows.length)));
  const font = `${Math.min(13, cell - 1)}px system-ui, sans-serif`;
  const short = (label) => (label.length > LONGEST ? `${label.slice(0, LONGEST - 1)}…` : label);
  const canvas = h("canvas", { tabIndex: 0, role: "img", "aria-label": `${name}. The arrow keys read its cells.` });
  const readout = h("p.soft.readout", { role: "status" }, "Point at a cell to read it.");
  const context = canvas.getContext("2d");
  context.font = font;
  const margin = 10 + Math.ceil(Math.max(...columns.map((label) => context.measureText(short(label)).width)));
  const [width, height] = [margin + cell * columns.length, margin + cell * rows.length];
  const scale = Math.min(2, devicePixelRatio);
  Object.assign(canvas, { width: width * scale, height: height * scale });
  canvas.style.width = `${width}px`;

  context.scale(scale, scale);
  // A grey that reads on both themes, since a canvas does not follow a change of theme.
  Object.assign(context, { font, textBaseline: "middle", textAlign: "right", fillStyle: "#777d92" });
  rows.forEach((label, row) => context.fillText(short(label), margin - 6, margin + (row + 0.5) * cell));
  context.save();
  context.rotate(-Math.PI / 2);
  context.textAlign = "left";
  columns.forEach((label, column) => context.fillText(short(label), 6 - margin, margin + (column + 0.5) * cell));
  context.restore();
  rows.forEach((_, row) => columns.forEach((_, column) => {
    const value = strength(row, column);
    context.fillStyle = value ? `rgb(${colour(row, column)} / ${0.1 + 0.9 * value})` : "rgb(128 132 150 / 0.09)";
    context.fillRect(margin + column * cell, margin + row * cell, cell - 1, cell - 1);
  }));

  const cursor = h("span.cursor", { hidden: true });
  let at = [0, 0];
  function point(row, column) {
    at = [Math.max(0, Math.min(rows.length - 1, row)), Math.max(0, Math.min(columns.length - 1, column))];
    const [top, left] = at.map((index) => `${margin + index * cell - 1}px`);
    Object.assign(cursor.style, { top, left, width: `${cell + 1}px`, height: `${cell + 1}px` });
    cursor.hidden = false;
    fill(readout, describe(...at));
  }
  canvas.onpointermove = canvas.onpointerdown = (event) =>
    point(...[event.offsetY, event.offsetX].map((offset) => Math.floor((offset - margin) / cell)));
  canvas.onkeydown = (event) => {
    if (!(event.key in MOVES)) return;
    event.preventDefault();
    point(...MOVES[event.key].map((move, axis) => at[axis] + move));
    cursor.scrollIntoView({ block: "nearest", inline: "nearest" });
  };
  return [readout, h(".scroll.heat-map", {}, canvas, cursor)];
}
