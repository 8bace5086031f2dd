// Tells how a request went: each fault at its field, in the words of the field's label.

const AT_A_FIELD = /^`([\w.-]+)`: (.*)$/s;
const MENTION = /`([\w.]+)(?:=[^`]*)?`/g;
// A question's buttons take the place of advice that is meant for scripts.
const ADVICE = / (Pass `\w+=.*|Set the competition's `\w+`\.)$/;
const WORDS = [
  [/^Field required/, "This is needed"],
  [/^Extra inputs are not permitted/, "There is no such option"],
  [/^(Input|String|List) should/, "It should"],
];

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const labelOf = (field) => field.labels?.[0]?.firstChild.textContent.trim() || field.ariaLabel || field.name;
const fieldNamed = (form, name) => [...(form?.elements ?? [])].find((each) => each.name === name && each.labels?.length && each.dataset.type !== "ids");

export function prose(message, form) {
  return message.split("`").map((part, at) => {
    if (at % 2 === 0) return part;
    const field = fieldNamed(form, part);
    return field ? `“${labelOf(field)}”` : element("code", {}, part);
  });
}

export function tell(form, tone, ...content) {
  const notice = element("div", { className: `notice answer ${tone}`, role: "alert" }, ...content);
  // A lone button has no room beside it.
  if (form.matches(".inline, .account")) document.getElementById("flash").after(notice);
  else form.append(notice);
  notice.scrollIntoView({ block: "nearest" });
  return notice;
}

export function tellAt(field, ...content) {
  const note = element("small", { className: "answer bad", role: "alert", id: `fault-${Math.random()}` }, ...content);
  const folded = field.closest("details");
  if (folded) folded.open = true;
  field.after(note);
  field.setAttribute("aria-invalid", "true");
  field.setAttribute("aria-describedby", note.id);
  field.form.querySelector("[aria-invalid]").focus();
}

export function clear(form) {
  for (const old of document.querySelectorAll(".answer, .flashed")) old.remove();
  for (const field of form.querySelectorAll("[aria-invalid]")) field.removeAttribute("aria-invalid");
  document.getElementById("flash").textContent = "";
}

// A path may start with a recipe's name, and go on into a list.
function fieldAt(form, path) {
  const parts = path.split(".");
  for (let start = 0; start < Math.min(parts.length, 2); start++) {
    for (let end = parts.length; end > start; end--) {
      const name = parts.slice(start, end).join(".");
      const field = fieldNamed(form, name) ?? (start && [...form.elements].find((each) => each.name.startsWith(`${name}.`) && end === parts.length));
      if (field) return field;
    }
  }
  return null;
}

function placed(form, { line, message }, boxes) {
  if (boxes?.[line]) return [boxes[line], message];
  const [, path, text] = message.match(AT_A_FIELD) ?? [];
  if (!path) {
    const named = [...message.matchAll(MENTION)].map(([, name]) => fieldNamed(form, name));
    return [!line && named.find((each) => each && !("ask" in each.dataset)), message];
  }
  const words = WORDS.reduce((so, [pattern, plain]) => so.replace(pattern, plain), text);
  const field = fieldAt(form, path);
  if (field) return [field, words];
  return [form.querySelector("[data-type=fields]"), `\`${path.split(".").at(-1)}\`: ${words}`];
}

// A field marked data-ask settles an ambiguous file. Its answer sends the form again.
function question(form, field, submitter) {
  function answer(value) {
    field.value = value;
    field.closest("details").open = true;
    form.requestSubmit(submitter);
  }
  const button = (text, value) => element("button", { type: "button", onclick: () => answer(value()) }, text);
  if (field.options) {
    const choices = [...field.options].filter((each) => each.value).map((each) => button(each.text, () => each.value));
    return element("div", { className: "row" }, field.dataset.ask, ...choices);
  }
  const box = element("input", { value: field.value, placeholder: field.placeholder });
  box.onkeydown = (event) => event.key === "Enter" && (event.preventDefault(), answer(box.value));
  return element("div", { className: "row" }, element("label", {}, field.dataset.ask, box), button("Go on", () => box.value));
}

export function tellRefusal(form, { detail, errors = [] }, boxes, submitter) {
  const items = [];
  let asked;
  for (const fault of errors.length ? errors : [{ message: detail }]) {
    const [field, message] = placed(form, fault, boxes);
    if (field) {
      tellAt(field, ...prose(message, form));
      continue;
    }
    const ask = [...message.matchAll(MENTION)].map(([, name]) => fieldNamed(form, name)).find((each) => each?.dataset.ask);
    const place = [fault.line && `Line ${fault.line}`, fault.column && `column “${fault.column}”`].filter(Boolean).join(", ");
    items.push(element("li", {}, place && element("strong", {}, `${place}: `), ...prose(ask ? message.replace(ADVICE, "") : message, form)));
    asked ??= ask;
  }
  if (!items.length) return;
  const content = errors.length ? ["Nothing was stored.", element("ul", {}, ...items)] : [...items[0].childNodes];
  if (asked) content.push(question(form, asked, submitter));
  tell(form, "bad", ...content).querySelector("button, input")?.focus();
}

// These show on the next page.
export function flash(tone, message, warnings = []) {
  sessionStorage.flash = JSON.stringify({ tone, message, warnings });
}

export function showFlash() {
  if (!sessionStorage.flash) return;
  const { tone, message, warnings } = JSON.parse(sessionStorage.flash);
  delete sessionStorage.flash;
  const place = document.getElementById("flash");
  place.className = `notice ${tone}`;
  place.textContent = message;
  place.after(...warnings.map((each) => element("p", { className: "notice warn flashed" }, ...prose(each))));
  history.scrollRestoration = "manual";
  scrollTo(0, 0);
}
