// Keep the user's place when elements are drawn again: the focus, the caret and what was typed.

const CONTROLS = "a[href], button, input, select, summary, textarea";
const edited = new WeakSet();
addEventListener("input", (event) => edited.add(event.target));

const nameOf = (control) =>
  [control.tagName, control.type, control.getAttribute("aria-label") ?? (control.closest("label")?.querySelector("span") ?? control.closest("label") ?? control).textContent].join();

const namesakes = (root, name) => [...root.querySelectorAll(CONTROLS)].filter((control) => nameOf(control) === name);

/** A function that finds the control again after a redraw: itself, or the one that took its name and turn. */
function tracked(root, control) {
  const name = nameOf(control);
  const turn = namesakes(root, name).indexOf(control);
  return () => (root.contains(control) ? control : namesakes(root, name)[turn]);
}

export function keepingFocus(root, redraw) {
  const focused = document.activeElement;
  if (focused === root || !root.contains(focused)) return redraw();
  const { selectionStart, selectionEnd, selectionDirection } = focused;
  const find = tracked(root, focused);
  redraw();
  const found = find();
  found?.focus({ preventScroll: true });
  if (typeof selectionStart === "number") found?.setSelectionRange(selectionStart, selectionEnd, selectionDirection);
}

/** Only for a redraw that shows the same things, where a field of the same name means the same. */
export function keepingEntries(root, redraw) {
  const fields = [...root.querySelectorAll("input:not([type=file], [type=checkbox], [type=radio]), select, textarea")];
  const entries = fields.filter((field) => edited.has(field)).map((field) => [tracked(root, field), field.value]);
  keepingFocus(root, () => {
    redraw();
    for (const [find, value] of entries) {
      const field = find();
      if (field) Object.assign(field, { value }).dispatchEvent(new Event("input", { bubbles: true }));
    }
  });
}
