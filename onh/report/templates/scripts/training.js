// The page that trains. The server makes it anew, and this fetches it again while work goes on.

const POLL_MS = 1000;
let timer;

async function refresh() {
  clearTimeout(timer);
  try {
    const page = new DOMParser().parseFromString(await (await ask("GET", "training")).text(), "text/html");
    const [shown, next] = [byId("state"), page.getElementById("state")];
    // Replacing a button under the pointer would lose its click.
    if (shown.dataset.phase !== next.dataset.phase) shown.replaceWith(next);
    else byId("progress")?.replaceWith(page.getElementById("progress"));
    byId("fault").textContent = "";
  } catch (error) {
    byId("fault").textContent = error.message;
  }
  if (byId("progress")) timer = setTimeout(refresh, POLL_MS);
}

addEventListener("click", async ({ target }) => {
  if (!target.dataset.action || byId("steps")?.reportValidity() === false) return;
  target.disabled = true;
  try {
    await ask("POST", `training/${target.dataset.action}`, { steps: byId("steps")?.valueAsNumber });
    await refresh();
  } catch (error) {
    byId("fault").textContent = error.message;
    target.disabled = false;
  }
});
if (byId("progress")) refresh();
document.body.dataset.ready = "";
