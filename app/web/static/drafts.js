// Keeps what was typed or ticked until its form is sent, whatever pages are loaded meanwhile.

import { defaultValue, shownValue } from "./fields.js";
import { element } from "./notices.js";

const formKey = ({ dataset }) => ["draft", location.pathname, dataset.send, dataset.body, dataset.then].join(" ");
const isTick = (field) => field.dataset.type === "ids";
const fieldKey = (field) => (isTick(field) ? `#${field.value}` : (field.dataset.submission ?? field.name));
const kept = (form) =>
  [...form.elements].filter((each) => each.matches("select, textarea, input:not([type=file], [type=password], [type=hidden])") && fieldKey(each));

export function saveDraft(form) {
  const changed = kept(form).filter((field) => shownValue(field) !== defaultValue(field));
  const draft = changed.map((field) => [fieldKey(field), [defaultValue(field), shownValue(field)]]);
  if (draft.length) sessionStorage[formKey(form)] = JSON.stringify(Object.fromEntries(draft));
  else forgetDraft(form);
}

export function forgetDraft(form) {
  delete sessionStorage[formKey(form)];
}

function show(field, value) {
  if (field.options) for (const each of field.options) each.selected = value.split("\n").includes(each.value);
  else field[field.type === "checkbox" ? "checked" : "value"] = value;
  const folded = field.closest("details");
  if (folded) folded.open = true;
  if (field.options) field.dispatchEvent(new Event("change", { bubbles: true }));
}

// A tick from another page of the list becomes a box of this one.
export function tickBox(form, id) {
  const found = kept(form).find((field) => fieldKey(field) === `#${id}`);
  const others = form.querySelector("[data-other-ticks]");
  if (found || !others) return found;
  const box = element("input", { type: "checkbox", name: "submissions", value: id, ariaLabel: `Select #${id}` });
  box.dataset.type = "ids";
  others.hidden = false;
  others.append(element("label", { className: "check" }, box, `#${id}`));
  return box;
}

function offer(form, draft) {
  const back = element("button", { type: "button", className: "quiet" }, "Bring mine back");
  const notice = element("p", { className: "notice warn" }, "This was changed after you began to edit it. ", back);
  back.onclick = () => {
    for (const [field, value] of draft) show(field, value);
    saveDraft(form);
    notice.remove();
  };
  form.append(notice);
}

function restore(form) {
  let isRestored = false;
  const overtaken = [];
  for (const [key, [was, value]] of Object.entries(JSON.parse(sessionStorage[formKey(form)] ?? "{}"))) {
    const field = key.startsWith("#") && value ? tickBox(form, key.slice(1)) : kept(form).find((each) => fieldKey(each) === key);
    if (!field || defaultValue(field) === value) continue;
    // What someone has saved since must not be hidden by an older draft.
    if (defaultValue(field) === was) {
      show(field, value);
      isRestored = true;
    } else overtaken.push([field, value]);
  }
  if (overtaken.length) offer(form, overtaken);
  if (!isRestored) return;
  const discard = element("button", { type: "button", className: "quiet" }, "Discard it");
  discard.onclick = () => {
    forgetDraft(form);
    location.reload();
  };
  form.append(element("p", { className: "notice warn" }, "What you entered here has not been sent yet. ", discard));
}

export function keepDrafts() {
  for (const form of document.querySelectorAll("form[data-send]")) {
    restore(form);
    form.addEventListener("input", () => saveDraft(form));
  }
}
