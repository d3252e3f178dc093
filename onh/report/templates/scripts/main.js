// Starting the page.

const SHORTCUTS = { z: "undo", y: "redo", s: "save", c: "confirm", x: "reject", n: "next" };
const WITH_CONTROL = ["undo", "redo", "save"];

/** `who` is [subject, visit]. */
function showCohort(who) {
  const [subject, visit] = who ?? [];
  byId("who").textContent = [subject && `Subject ${subject}`, visit && `visit ${visit}`].filter(Boolean).join(", ");
  byId("cohort").hidden = false;
}

review = keeper.review();
if (data.planes) listeners.push(gatherPathways);
if (data.bscans) startBscans();
if (data.planes) {
  startPlanes();
  startQueue();
  startPathways();
}
showReview();

for (const step of ["undo", "redo"]) byId(step).onclick = () => reverse(step);
addEventListener("beforeunload", (event) => {
  const { isSafe, isBusy } = keeper.status();
  if (!isSafe || isBusy) event.preventDefault();
});
addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const name = key === "z" && event.shiftKey ? "redo" : SHORTCUTS[key];
  const browsersOwn = event.altKey || ((event.ctrlKey || event.metaKey) && !WITH_CONTROL.includes(name));
  if (!name || browsersOwn) return;
  event.preventDefault();
  if (!event.repeat) byId(name)?.click();
});
document.body.dataset.ready = "";
