// Sends forms to the API's own routes. A form, or the button that submits it, says how:
//   data-send     the method and the path
//   data-body     a key of BODIES; by default "json"
//   data-omit     a field to leave out
//   data-confirm  a question to ask first
//   data-at-once  submit as soon as a file is chosen
//   data-job      the competition's page, where the answer is a job to follow
//   data-then     the next page, "stay" or "reveal"; by default this page is loaded again
//   data-done     the message to show; here and in data-then, {name} is a field of the answer

const CSRF_TOKEN = document.querySelector("meta[name=csrf-token]").content;

const CONFIRMATION = / [^.]+, pass `\?confirm=true`\.$/;

function typedValue(field) {
  if (field.dataset.type === "object") return field.checked ? {} : null;
  if (field.type === "checkbox") return field.checked;
  if (field.multiple) return field.value ? [...field.selectedOptions].map((each) => each.value) : null;
  if (field.value === "") return null;
  if (field.type === "number") return field.valueAsNumber;
  return field.type === "datetime-local" ? `${field.value}Z` : field.value;
}

function isChanged(field) {
  if (field.options) return [...field.options].some((each) => each.selected !== each.defaultSelected);
  return field.type === "checkbox" ? field.checked !== field.defaultChecked : field.value !== field.defaultValue;
}

function asObject(fields) {
  const object = {};
  for (const field of fields) {
    const value = typedValue(field);
    const [outer, inner] = field.name.split(".");
    if (field.dataset.type === "ids") (object[outer] ??= []).push(...(value ? [Number(field.value)] : []));
    else if (field.dataset.type === "names") object[outer] = value && value.split(",").map((name) => name.trim());
    else if (value === null) continue;
    else if (field.dataset.type === "fields") Object.assign(object, JSON.parse(value));
    else if (inner) (object[outer] ??= {})[inner] = value;
    else object[outer] = value;
  }
  return object;
}

const BODIES = {
  json: (fields) => ({ body: JSON.stringify(asObject(fields)) }),
  changes(fields) {
    const changes = fields.filter(isChanged).map((field) => [field.name, typedValue(field)]);
    return { body: JSON.stringify(Object.fromEntries(changes)) };
  },
  token: ([field]) => ({ headers: { Authorization: `Bearer ${field.value.trim()}` } }),
  text(fields) {
    const { text, ...query } = asObject(fields);
    return { body: text, query };
  },
  file(fields, form) {
    const { file: _, ...query } = asObject(fields);
    const body = new FormData();
    body.append("file", form.elements.file.files[0]);
    return { body, query };
  },
  // As a table, so that the service reads typed numbers as it reads any others.
  scores(_, form) {
    const filled = [...form.querySelectorAll("[data-submission]")].filter((box) => box.value.trim());
    if (!filled.length) throw new Error("Type at least one score.");
    const rows = filled.map((box) => `${box.dataset.submission}\t${box.value.replace(/["\t]/g, "")}`);
    return { body: ["submission\tpublic_score", ...rows].join("\n"), lines: [null, null, ...filled] };
  },
};

// Only XMLHttpRequest tells how much of an upload has gone.
function send(method, url, { body, headers = {} }, bar) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(method, url);
    request.responseType = "json";
    for (const pair of Object.entries({ "X-CSRF-Token": CSRF_TOKEN, ...headers })) {
      request.setRequestHeader(...pair);
    }
    request.upload.onprogress = ({ loaded, total }) =>
      loaded < total ? (bar.value = loaded / total) : bar.removeAttribute("value");
    request.onload = () => resolve(request);
    request.onerror = () => reject(new Error("Leadline does not answer. Is it running?"));
    request.send(body);
  });
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function prose(message) {
  const words = message.replace("Pass `?replace=true` to correct it.", "Tick “Correct scores that differ”, or correct it on its own page.");
  return words.split("`").map((part, at) => (at % 2 ? element("code", {}, part) : part));
}

function faultItem({ line, column, message }, boxes) {
  const box = boxes?.[line];
  box?.setAttribute("aria-invalid", "true");
  const inFile = [line && `Line ${line}`, column && `column “${column}”`].filter(Boolean).join(", ");
  const place = box ? `#${box.dataset.submission}` : inFile;
  return element("li", {}, place && element("strong", {}, `${place}: `), ...prose(message));
}

function tell(form, tone, ...content) {
  const notice = element("div", { className: `notice answer ${tone}`, role: "alert" }, ...content);
  // A lone button has no room beside it.
  if (form.matches(".inline, .account")) document.getElementById("flash").after(notice);
  else form.append(notice);
  notice.scrollIntoView({ block: "nearest" });
}

function fill(template, answer) {
  return template.replace(/\{([\w.]+)\}/g, (_, path) => {
    const value = path.split(".").reduce((inner, key) => inner[key], answer);
    return Array.isArray(value) ? value.join(", ") : value;
  });
}

function reveal(token) {
  const dialog = document.querySelector("dialog");
  dialog.querySelector("pre").textContent = token;
  dialog.onclose = () => location.reload();
  dialog.showModal();
}

function goOn(form, how, request) {
  const answer = request.response;
  if (request.status === 202) return location.assign(`${how.job}/jobs/${answer.id}?follow=true`);
  if (how.then === "reveal") return reveal(answer.token);
  // Leaving would cut off another upload, or hide why it failed.
  const hasCompany = "atOnce" in how && document.querySelectorAll("[aria-busy], .answer.bad").length > 1;
  if (how.then === "stay" || hasCompany) return tell(form, "good", ...prose(fill(how.done, answer)));
  if (how.done) sessionStorage.flash = fill(how.done, answer);
  return how.then ? location.assign(fill(how.then, answer)) : location.reload();
}

async function submit(form, how, bar) {
  const fields = [...form.elements].filter((each) => each.name && each.name !== how.omit && !each.matches(":disabled"));
  const content = BODIES[how.body ?? "json"](fields, form);
  const [method, path] = how.send.split(" ");
  const url = new URL(path, location);
  for (const pair of Object.entries(content.query ?? {})) url.searchParams.set(...pair);
  if (how.job) url.searchParams.set("wait", 1);
  let request = await send(method, url, content, bar);
  const [question, asksToConfirm] = (request.response?.detail ?? "").split(CONFIRMATION);
  if (asksToConfirm !== undefined) {
    if (!confirm(`${question.replaceAll("`", "")}\n\nGo ahead all the same?`)) return tell(form, "bad", ...prose(`Nothing was changed. ${question}`));
    url.searchParams.set("confirm", true);
    request = await send(method, url, content, bar);
  }
  if (request.status < 300) return goOn(form, how, request);
  const { detail = `The service answered ${request.status}.`, errors = [] } = request.response ?? {};
  const faults = element("ul", {}, ...errors.map((fault) => faultItem(fault, content.lines)));
  return tell(form, "bad", ...(errors.length ? ["Nothing was stored.", faults] : prose(detail)));
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  const how = { ...form.dataset, ...event.submitter?.dataset };
  if (!how.send) return;
  event.preventDefault();
  if (form.ariaBusy || (how.confirm && !confirm(how.confirm))) return;
  for (const old of document.querySelectorAll(".answer")) old.remove();
  for (const box of form.querySelectorAll("[aria-invalid]")) box.removeAttribute("aria-invalid");
  document.getElementById("flash").textContent = "";
  const bar = form.appendChild(element("progress", { className: "sending", ariaLabel: "Sending" }));
  form.ariaBusy = "true";
  try {
    await submit(form, how, bar);
  } catch (error) {
    tell(form, "bad", error instanceof SyntaxError ? `The options are not JSON: ${error.message}` : error.message);
  } finally {
    form.ariaBusy = null;
    bar.remove();
    // Choosing the same file again, once it is corrected, must count as a change.
    if ("atOnce" in how) form.elements.file.value = "";
  }
});

document.addEventListener("change", ({ target }) => {
  if (target.files?.length && "atOnce" in target.form.dataset) target.form.requestSubmit();
});
