// Edits under `onh review`, which writes each one beside the scan and measures again.
//
// The server takes a review only from a page that has seen the one that it replaces. Otherwise it answers with its
// own, and this page lays its edits over that, except any that would undo what was done elsewhere.

const RETRY_MS = 2000;

function servedKeeper() {
  const edits = [];
  let [content, revision] = [data.review, data.served.revision];
  let base = slotsOf(content);
  let waiting = [];
  let measured = revision;
  let fault = "";
  let working = null;
  let retry;
  let downloadedCount = 0;
  const browser = makeBrowserName();
  const downloadButton = element("button", { id: "download", hidden: true }, "Download the review");
  byId("undo").before(downloadButton);
  downloadButton.onclick = () => {
    downloadReview(review, content.browsers ?? {}, browser, edits.length, waiting);
    downloadedCount = edits.length;
    showStatus();
  };
  notice = data.served.notice ?? "";

  function take(state) {
    [content, revision, base] = [state.review, state.revision, slotsOf(state.review)];
    notice = state.notice ?? notice;
    const kept = [];
    for (const edit of waiting) {
      const now = withEdits(base, kept);
      if (stands(now, edit, "before")) kept.push(edit);
      else if (!stands(now, edit, "after")) notice = ELSEWHERE;
    }
    waiting = kept;
    showReview();
  }

  async function send() {
    const count = waiting.length;
    const state = await (await ask("PUT", "review", { revision, review: { ...content, ...contentOf(review) } })).json();
    if (state.isWritten) waiting = waiting.slice(count);
    fault = "";
    take(state);
  }

  async function measure() {
    const asked = revision;
    const page = new DOMParser().parseFromString(await (await ask("GET", "measures")).text(), "text/html");
    const { models, pores } = overlay;
    await readOverlay(page);
    if (!waiting.length && (overlay.models !== models || (overlay.pores && !pores))) location.reload();
    for (const part of document.querySelectorAll("[data-measured]")) part.replaceWith(page.getElementById(part.id) ?? part);
    [measured, fault] = [asked, ""];
    showReview();
  }

  async function catchUp() {
    clearTimeout(retry);
    try {
      while (waiting.length || measured !== revision) await (waiting.length ? send() : measure());
    } catch (error) {
      fault = error.message;
      retry = setTimeout(work, RETRY_MS);
    }
  }

  function work() {
    return (working ??= catchUp().finally(() => ((working = null), showStatus())));
  }

  addEventListener("focus", async () => {
    const before = revision;
    const state = await ask("GET", "review").then((answer) => answer.json(), () => null);
    if (!state || working || revision !== before || state.revision === revision) return;
    take(state);
    work();
  });

  async function leave(isDone) {
    await work();
    if (waiting.length) return;
    try {
      if (isDone) await ask("PUT", "done", { isDone });
      location.assign("next");
    } catch (error) {
      tell(error.message);
    }
  }
  byId("done").onclick = () => leave(true);
  byId("skip").onclick = () => leave(false);

  function text() {
    const isDownloaded = fault && waiting.length && downloadedCount === edits.length;
    if (isDownloaded) return `Downloaded. Put the file beside the scan as ${data.reviewName}, and run onh analyze again.`;
    if (waiting.length) return fault ? `${counted(waiting.length, "edit")} NOT saved: ${fault} This page keeps trying.` : "Saving…";
    if (measured !== revision) return fault ? `Saved, but not measured: ${fault}` : "Saved. Measuring…";
    return base.size || edits.length ? "Saved. The measures follow the review." : "No edits.";
  }

  return {
    edits,
    review: () => withEdits(base, waiting),
    add(edit) {
      edits.push({ ...edit, number: edits.length + 1 });
      waiting.push(edits.at(-1));
      queueMicrotask(work);
    },
    status() {
      downloadButton.hidden = !(fault && waiting.length);
      return { text: text(), isSafe: !fault, isBusy: waiting.length > 0 };
    },
  };
}

const keeper = servedKeeper();
showCohort(data.served.who);
