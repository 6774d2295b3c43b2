// A modal form. It stays open, showing the cause, until its action succeeds or it is dismissed.
import { fill, h } from "./dom.js";
import { visit } from "./state.js";
import { actions, notice } from "./widgets.js";

/** Resolves to whether `action(formData)` was carried out. With no action, it only informs. */
export function ask({ title, content, verb = "Done", danger = false, action }) {
  const problem = h("", { hidden: true });
  const submit = h(`button.primary${danger ? ".danger" : ""}`, {}, verb);
  const cancel = action && h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const form = h("form.stack", { onsubmit }, h("h2", {}, title), content, problem, actions(cancel, submit));
  const dialog = h("dialog", { "aria-label": title }, form);

  async function onsubmit(event) {
    event.preventDefault();
    pending(true);
    try {
      await action?.(new FormData(form));
      dialog.close("done");
    } catch (error) {
      fill(problem, notice("bad", error.message)).hidden = false;
    }
    pending(false);
    if (left.aborted && problem.hidden) dialog.close();
  }

  /** What has been sent cannot be called back, so meanwhile nothing dismisses the dialog. */
  function pending(is) {
    for (const control of [submit, cancel].filter(Boolean)) control.disabled = is;
    form.ariaBusy = is;
    dialog.closedBy = is ? "none" : "closerequest";
  }

  const left = visit();
  left.addEventListener("abort", () => submit.disabled || dialog.close());
  dialog.oncancel = (event) => void (submit.disabled && event.preventDefault()); // for browsers with no `closedBy`

  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "done");
    };
  });
}

/** It holds nothing to correct, so it closes before the action: an open dialog would swallow what is typed next. */
export async function confirmLoss(title, consequence, verb, action) {
  const confirmed = await ask({ title, content: h("p", {}, consequence), verb, danger: true, action() {} });
  if (confirmed) await action();
  return confirmed;
}
