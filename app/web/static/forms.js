// Sends forms to the API's own routes. A form, or the button that submits it, says how:
//   data-send          the method and the path
//   data-body          a key of BODIES; by default "json"
//   data-json          the whole body, for a lone button
//   data-omit          the fields to leave out
//   data-first         the id of a form of typed scores, which are saved first
//   data-confirm       a question to ask first; data-confirm-none asks it only if nothing is ticked
//   data-was           the ids that the path gave as `chosen` when the page was made
//   data-fewest        how many boxes must be ticked
//   data-at-once       submit as soon as a file is chosen
//   data-job           the competition's page, where the answer is a job to follow
//   data-then          the next page, "stay" or "reveal"; by default this page is loaded again
//   data-done          the message to show; here and in data-then, {name} is a field of the answer
// A field may have:
//   data-confirm-lower a question to ask if its number has gone down
//   data-saves         the method and the path that take it, before the rest is sent

import { forgetDraft, keepDrafts, saveDraft, tickBox } from "./drafts.js";
import { BODIES, FieldError, typedScores } from "./fields.js";
import { clear, element, flash, prose, showFlash, tell, tellAt, tellRefusal } from "./notices.js";

const CSRF_TOKEN = document.querySelector("meta[name=csrf-token]").content;
const SECOND_THOUGHT = /^(.*?) (?:[^.]+, pass `\?(confirm)=true`\.|Pass `\?(replace)=true` to correct it\.)$/s;
const LOST = "Leadline does not answer. Is it running? Sending this again is safe: nothing happens twice.";
const HELD_BACK = "Entered, but held back. It did not clearly beat your best, so the Ladder shows that again: {public_score}.";

const WENT_THROUGH = "Your first attempt at this file went through, so it was not sent again. Load this page again to see it.";
const JOB_KEY_MILLISECONDS = 15 * 60 * 1000;

let isLeaving = false;

// Only XMLHttpRequest tells how much of an upload has gone.
function send(method, url, { body, headers = {} }, bar) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(method, url);
    for (const pair of Object.entries({ "X-CSRF-Token": CSRF_TOKEN, ...headers })) {
      request.setRequestHeader(...pair);
    }
    request.upload.onprogress = ({ loaded, total }) =>
      loaded < total ? (bar.value = loaded / total) : bar.removeAttribute("value");
    request.onload = () => {
      const isJson = request.responseText && /json/.test(request.getResponseHeader("Content-Type"));
      resolve({ status: request.status, answer: isJson ? JSON.parse(request.responseText) : { text: request.responseText } });
    };
    request.onerror = () => reject(new Error(LOST));
    request.send(body);
  });
}

// A request keeps its key until it has had a clear answer, also through a reload.
async function sendOnce(method, url, content, bar) {
  const { body } = content;
  const file = body instanceof FormData && body.get("file");
  const marks = file ? [file.name, file.size, file.lastModified] : [url.search, body?.length, body?.slice?.(0, 5000)];
  const isJob = url.searchParams.has("wait");
  const name = `${isJob ? "job key" : "key"} ${url.pathname} ${JSON.stringify(marks)}`;
  const isFresh = Date.now() - parseInt(sessionStorage[name]) < (isJob ? JOB_KEY_MILLISECONDS : Infinity);
  if (!isFresh) sessionStorage[name] = [Date.now(), ...crypto.getRandomValues(new Uint32Array(4))].join("-");
  const headers = { ...(method === "POST" && { "Idempotency-Key": sessionStorage[name] }), ...content.headers };
  const reply = await send(method, url, { ...content, headers }, bar);
  if (reply.status < 500 && reply.status !== 401) delete sessionStorage[name];
  // After any change, the same job is another piece of work.
  if (reply.status < 300) for (const each of Object.keys(sessionStorage).filter((key) => key.startsWith("job key"))) delete sessionStorage[each];
  if (file && reply.answer.detail?.includes("Idempotency-Key came with")) throw new Error(WENT_THROUGH);
  return reply;
}

async function mayOverwrite(url, was, bar) {
  const { chosen } = (await send("GET", url, {}, bar)).answer;
  if (!chosen || String(chosen) === String(JSON.parse(was))) return true;
  return confirm(`Since this page was loaded, the choice has become: ${numbered(chosen) || "none"}. Replace that with yours?`);
}

const numbered = (ids) => ids.map((id) => `#${id}`).join(", ");

function fill(template, answer) {
  return template.replace(/\{([\w.]+)\}/g, (_, path) => {
    const value = path.split(".").reduce((inner, key) => inner[key], answer);
    if (path === "public_score") return value.toFixed(answer.score_decimals);
    if (path === "rows") return value.toLocaleString("en");
    return Array.isArray(value) ? numbered(value) : value;
  });
}

function reveal(form, { token, text }) {
  if (text && !/,"?[\w-]{20,}"?\r?$/m.test(text)) return tell(form, "warn", "All of them exist already, so none has a new token.");
  const dialog = document.querySelector("dialog");
  dialog.querySelector("pre").textContent = token ?? text;
  const link = dialog.querySelector("a[download]");
  link.hidden = !text;
  if (text) link.href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
  dialog.oncancel = (event) => event.preventDefault();
  dialog.onclose = () => location.reload();
  dialog.showModal();
}

function goOn(form, how, { status, answer }) {
  const [tone, done] = answer.held_back && how.done?.includes("{public_score}") ? ["warn", HELD_BACK] : ["good", how.done ?? ""];
  const isRepeat = answer.duplicate_of && how.body === "file";
  const warnings = [...(answer.warnings ?? []), ...(isRepeat ? [`It has the same predictions as #${answer.duplicate_of}.`] : [])];
  // Leaving would cut off another upload, or hide why it failed.
  const hasCompany = "atOnce" in how && document.querySelectorAll("[aria-busy], .answer.bad").length > 1;
  if (how.then !== "stay") forgetDraft(form);
  if (how.then === "reveal") return reveal(form, answer);
  if (how.then === "stay" || (hasCompany && status !== 202)) {
    return tell(form, warnings.length ? "warn" : tone, ...prose([fill(done, answer), ...warnings].join(" ")));
  }
  if ("signsOut" in how) sessionStorage.clear();
  if (done) flash(tone, fill(done, answer), warnings);
  isLeaving = true;
  // Going back would otherwise find the file chosen still, one click from a second entry.
  for (const field of form.querySelectorAll("[type=file]")) field.value = "";
  if (status === 202) return location.assign(`${how.job}/jobs/${answer.id}?follow=true`);
  return how.then ? location.assign(fill(how.then, answer)) : location.reload();
}

function refused(form, { status, answer }, boxes, submitter) {
  if (status === 401 && !form.querySelector("[type=password]")) {
    const again = element("a", { href: "" }, "Sign in again");
    return tell(form, "bad", "Your sign-in has lapsed, and nothing was sent. ", again, ". What you typed is kept.");
  }
  return tellRefusal(form, { detail: `The service answered ${status}.`, ...answer }, boxes, submitter);
}

// It gives the reply if the service has taken the form, and otherwise says why not.
async function submit(form, how, bar, submitter) {
  if (form.querySelectorAll("[data-type=ids]:checked").length < how.fewest) throw new Error(`Tick at least ${how.fewest} files.`);
  const omitted = how.omit?.split(" ") ?? [];
  const named = [...form.elements].filter((each) => each.name && !omitted.includes(each.name) && !each.matches(":disabled"));
  for (const field of named.filter((each) => each.dataset.saves && each.value)) {
    const saved = await send(...field.dataset.saves.split(" "), BODIES.json([field]), bar);
    if (saved.status >= 300) return void refused(form, saved, null, submitter);
  }
  const content = how.json ? { body: how.json } : BODIES[how.body ?? "json"](named.filter((each) => !each.dataset.saves), form);
  const [method, path] = how.send.split(" ");
  const url = new URL(path, location);
  for (const pair of Object.entries(content.query ?? {})) url.searchParams.set(...pair);
  if (how.job) url.searchParams.set("wait", 1);
  if (how.was && !(await mayOverwrite(url, how.was, bar))) return void location.reload();
  let reply = await sendOnce(method, url, content, bar);
  const [, consequence, ...options] = reply.answer.detail?.match(SECOND_THOUGHT) ?? [];
  if (consequence) {
    const option = options.find(Boolean);
    const question = option === "replace" ? "Replace that score, and any others that differ?" : "Go ahead all the same?";
    if (!confirm(`${consequence.replaceAll("`", "")}\n\n${question}`)) return void tell(form, "bad", ...prose(`Nothing was changed. ${consequence}`, form));
    url.searchParams.set(option, true);
    reply = await sendOnce(method, url, content, bar);
  }
  return reply.status < 300 ? reply : void refused(form, reply, content.lines, submitter);
}

function questionsBefore(form, how) {
  const lowered = [...form.querySelectorAll("[data-confirm-lower]")].filter((each) => each.valueAsNumber < Number(each.defaultValue));
  const none = !form.querySelector("[data-type=ids]:checked") && how.confirmNone;
  return [how.confirm, none, ...lowered.map((each) => each.dataset.confirmLower)].filter(Boolean);
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  const how = { ...form.dataset, ...event.submitter?.dataset };
  if (!how.send) return;
  event.preventDefault();
  if (isLeaving || form.ariaBusy || !questionsBefore(form, how).every((each) => confirm(each))) return;
  clear(form);
  const bar = form.appendChild(element("progress", { className: "sending", ariaLabel: "Sending" }));
  form.ariaBusy = "true";
  try {
    const first = document.getElementById(how.first);
    if (first && typedScores(first).length) {
      if (!(await submit(first, first.dataset, bar))) return;
      forgetDraft(first);
    }
    const reply = await submit(form, how, bar, event.submitter);
    if (reply) goOn(form, how, reply);
  } catch (error) {
    if (error instanceof FieldError) tellAt(error.field, error.message);
    else tell(form, "bad", error.message);
  } finally {
    if (!isLeaving) {
      form.ariaBusy = null;
      bar.remove();
    }
  }
});

// Going back may bring up the page as it was left, in the middle of a request.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

document.addEventListener("change", ({ target }) => {
  if (target.files?.length && "atOnce" in target.form.dataset) target.form.requestSubmit();
});

document.addEventListener("click", ({ target }) => {
  // Choosing the same file again, once it is corrected, must count as a change.
  if (target.type === "file" && "atOnce" in target.form.dataset) target.value = "";
  if (!target.dataset.tick) return;
  const form = document.getElementById(target.dataset.form);
  for (const box of form.querySelectorAll("[data-type=ids]")) box.checked = false;
  for (const id of JSON.parse(target.dataset.tick)) tickBox(form, id).checked = true;
  saveDraft(form);
  form.querySelector("button.primary").focus();
});

showFlash();
keepDrafts();
