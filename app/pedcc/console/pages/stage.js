// A photo or the camera, with the region drawn on it and the heat map laid over it.
import { ask } from "../dialog.js";
import { fill, h } from "../dom.js";
import { field } from "../widgets.js";

const FADE = [0.75, 1.25]; // shares of the threshold: from no colour to full red
const LEAST_DRAWN = 0.03;
const within = (value) => Math.min(1, Math.max(0, value));

function heat({ heatmap, threshold }) {
  const canvas = h("canvas", { width: heatmap[0].length, height: heatmap.length, role: "img", "aria-label": "Heat map" });
  const pixels = heatmap.flat().flatMap((value) => {
    const strength = within((value / threshold - FADE[0]) / (FADE[1] - FADE[0]));
    return [255, 220 * (1 - strength), 0, 150 * Math.sqrt(strength)];
  });
  canvas.getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(pixels), canvas.width), 0, 0);
  return canvas;
}

/** A drag calls `onRegion` with [x, y, width, height] as shares. */
export function stage(onRegion) {
  const box = h(".region");
  const element = h(".stage", { hidden: true }, box);
  let start = null;

  function mark(region, anomaly) {
    const [left, top, width, height] = (region ?? [0, 0, 1, 1]).map((share) => `${100 * share}%`);
    Object.assign(box.style, { left, top, width, height });
    box.classList.toggle("drawn", Boolean(region));
    fill(box, anomaly?.heatmap && heat(anomaly));
  }

  function point({ clientX, clientY }) {
    const { left, top, width, height } = element.getBoundingClientRect();
    return [(clientX - left) / width, (clientY - top) / height].map((share) => Math.round(100 * within(share)));
  }

  function dragged(event) {
    const end = point(event);
    const region = [Math.min(start[0], end[0]), Math.min(start[1], end[1]), Math.abs(end[0] - start[0]), Math.abs(end[1] - start[1])].map((part) => part / 100);
    return Math.min(region[2], region[3]) >= LEAST_DRAWN ? region : null;
  }

  element.onpointerdown = (event) => {
    start = point(event);
    element.setPointerCapture(event.pointerId);
    event.preventDefault();
  };
  element.onpointermove = (event) => void (start && dragged(event) && mark(dragged(event)));
  element.onpointerup = (event) => {
    const region = start && dragged(event);
    start = null;
    if (region) onRegion(region);
  };
  element.onpointercancel = () => (start = null);
  return { element, mark: (...given) => start || mark(...given), show: (subject) => (fill(element, subject, box).hidden = false) };
}

/** For the keyboard, in place of a drag. */
export async function typedRegion(region) {
  const inputs = (region ?? [0, 0, 1, 1]).map((share) => h("input", { type: "number", min: 0, max: 100, required: true, value: Math.round(100 * share) }));
  await ask({
    title: "The region, in percent of the photo",
    content: h(".pair", {}, ["From the left", "From the top", "Width", "Height"].map((name, index) => field(name, inputs[index]))),
    action() {
      const [x, y, width, height] = inputs.map((input) => input.valueAsNumber);
      if (!width || !height || x + width > 100 || y + height > 100) throw new Error("The region has to lie inside the photo.");
      region = [x, y, width, height].map((part) => part / 100);
    },
  });
  return region;
}
