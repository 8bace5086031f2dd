// What a page does by itself: live progress, copying, pasting and dropping.

const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

// A browser has six connections to a host, so only a lone job is waited for by the service.
const watched = [...document.querySelectorAll("[data-watch]")];
const isAlone = watched.length === 1;

function showDown(isDown) {
  document.getElementById("down").hidden = !isDown;
  for (const claim of document.querySelectorAll("[data-while-up], [data-watch]")) claim.hidden = isDown;
}

async function hasEnded(watch) {
  const response = await fetch(`${watch.dataset.watch}?wait=${isAlone ? 0.5 : 0}`);
  if (response.status >= 500) throw new Error("The service is restarting.");
  showDown(false);
  const { state, progress } = await response.json();
  if (state !== "queued" && state !== "running") return true;
  Object.assign(watch.querySelector(".tag"), { textContent: state, className: `tag ${state}` });
  const bar = watch.querySelector("progress");
  if (progress > bar.value) document.querySelector("[data-until-progress]")?.remove();
  bar.value = progress;
  return false;
}

async function follow() {
  for (;;) {
    try {
      for (const watch of watched) if (await hasEnded(watch)) return location.reload();
      if (!isAlone || document.hidden) await pause(1);
    } catch {
      showDown(true);
      await pause(3);
    }
  }
}
if (watched.length) follow();

document.addEventListener("click", async ({ target }) => {
  if (!target.matches("[data-copy]")) return;
  const text = target.previousElementSibling;
  getSelection().selectAllChildren(text);
  // Over plain HTTP to another machine there is no clipboard, and the selection has to do.
  await navigator.clipboard?.writeText(text.textContent);
  target.textContent = navigator.clipboard ? "Copied" : "Press Ctrl-C";
});

document.addEventListener("change", ({ target }) => {
  if (!target.matches("[data-described]")) return;
  target.nextElementSibling.textContent = target.selectedOptions[0].dataset.description;
});

// A group of fields marked data-when="metric=f1" counts only while that choice is made.
function showChosenFields() {
  for (const group of document.querySelectorAll("[data-when]")) {
    const [name, value] = group.dataset.when.split("=");
    group.hidden = group.disabled = group.form.elements[name].value !== value;
  }
}
document.addEventListener("change", showChosenFields);
addEventListener("pageshow", showChosenFields);

document.addEventListener("paste", (event) => {
  if (!event.target.matches("[data-submission]")) return;
  // A blank line stands for a probe without a score, and keeps the later ones in their places.
  const scores = event.clipboardData.getData("text").trimEnd().split(/\r?\n/);
  if (scores.length < 2) return;
  event.preventDefault();
  const boxes = [...event.target.form.querySelectorAll("[data-submission]")];
  const below = boxes.slice(boxes.indexOf(event.target));
  if (scores.length > below.length) {
    alert(`That is ${scores.length} lines for ${below.length} boxes, so nothing was pasted.`);
  } else {
    scores.forEach((score, at) => (below[at].value = score.trim()));
    event.target.dispatchEvent(new Event("input", { bubbles: true }));
  }
});

for (const zone of document.querySelectorAll(".drop")) {
  zone.ondragover = (event) => {
    event.preventDefault();
    zone.classList.add("over");
  };
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondrop = (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    const input = zone.querySelector("input");
    input.files = event.dataTransfer.files;
    input.dispatchEvent(new Event("change", { bubbles: true }));
  };
}
