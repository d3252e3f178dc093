// Edits in a report that was opened as a file. The browser keeps them until a report is made with them.
//
// They are numbered, and a saved review says under `browsers` up to which number it has each browser's edits. So any
// report of this scan knows which ones its own review lacks, however many rounds of saving and analysing lie between.

function offlineKeeper() {
  const key = `onh-review:${data.reviewHeader.scan}:${data.reviewName}`;
  const base = slotsOf(data.review);
  // The last numbers that were given out, that were downloaded, and that a report was made with.
  let marks = { browser: makeBrowserName(), made: 0, saved: 0, analysed: 0 };
  let edits = [];
  let isStored = true;

  function withStorage(use) {
    try {
      use(localStorage);
    } catch {
      isStored = false;
    }
  }

  /** Takes in what other tabs did. A tab with an older report still needs the edits that the store has let go. */
  function read() {
    withStorage((storage) => {
      const stored = JSON.parse(storage.getItem(key));
      if (!stored || stored.marks.made < marks.made) return;
      marks = stored.marks;
      edits = [...edits.filter(({ number }) => number <= marks.analysed), ...stored.edits];
    });
  }

  function write() {
    isStored = true;
    withStorage((storage) => storage.setItem(key, JSON.stringify({ marks, edits: edits.filter(({ number }) => number > marks.analysed) })));
  }

  read();
  const inReport = data.review.browsers?.[marks.browser] ?? 0;
  const lacksSaved = inReport < marks.analysed;
  marks.analysed = Math.max(marks.analysed, inReport);
  edits = edits.filter(({ number }) => number > inReport);
  write();

  byId("save").onclick = () => {
    downloadReview(review, data.review.browsers ?? {}, marks.browser, marks.made, edits);
    marks.saved = marks.made;
    write();
    tell("");
  };
  addEventListener("storage", (event) => event.key === key && (read(), showReview()));

  const unsaved = () => edits.filter(({ number }) => number > marks.saved).length;
  function text() {
    if (unsaved() && !isStored) return `${counted(unsaved(), "edit")}, which this browser does not keep. Save before you leave.`;
    if (unsaved()) return `${counted(unsaved(), "edit")}, not saved yet. The measures change when the scan is analysed again.`;
    if (edits.length) return `Saved. Put the download beside the scan as ${data.reviewName}, and run onh analyze again.`;
    if (lacksSaved) return "This report was made without a review that you saved earlier.";
    return base.size ? "The measures follow the review." : "No edits.";
  }

  return {
    get edits() {
      return edits;
    },
    review: () => withEdits(base, edits),
    add(edit) {
      read();
      edits.push({ ...edit, number: ++marks.made });
      write();
    },
    status: () => ({ text: text(), isSafe: isStored || !unsaved() }),
  };
}

/** Subjects stay out of a scan's folder, which gets passed on. While it lies in its cohort, the page asks there. */
function findCohort() {
  if (decodeURIComponent(location.pathname.split("/").at(-2)) !== data.name) return;
  const onload = () => showCohort(new Map(window.onhSubjects).get(data.name));
  document.head.append(element("script", { src: "../.onh/subjects.js", onload }));
}

const keeper = offlineKeeper();
findCohort();
