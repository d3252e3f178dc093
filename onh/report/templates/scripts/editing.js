// Making, undoing and redoing edits. `keeper` has them, in this browser or through `onh review`:
// `edits` is their list, `review()` the slots with all of them, `add(edit)` keeps one, and `status()` says how safely.

const ELSEWHERE = "That was changed in another tab, whose version is kept.";
const listeners = [];
let review;
let notice = "";

const itemsIn = (list, bscan) => (review.get(`${list} ${bscan}`) ?? []).map(([, item]) => item);

/** Says why something did not happen, until the next edit. */
function tell(text) {
  notice = text;
  showStatus();
}

function showStatus() {
  const { text, isSafe } = keeper.status();
  byId("status").textContent = `${notice} ${text}`.trim();
  byId("review").classList.toggle("alert", Boolean(notice) || !isSafe);
  const { undo, redo } = stacks();
  [byId("undo").disabled, byId("redo").disabled] = [!undo.length, !redo.length];
}

function showReview() {
  review = keeper.review();
  for (const listener of listeners) listener();
  showStatus();
}

function record(edit) {
  notice = "";
  keeper.add(edit);
  showReview();
}

/** `at` is where it shows, as {bscan} or {voxel}. `contents` are [slot, its new content]. */
function edit(at, contents) {
  const changes = [...new Map(contents)].map(([slot, after]) => ({ slot, before: review.get(slot) ?? [], after }));
  if (!stands(review, { changes }, "after")) record({ at, changes });
}

/** Undoing and redoing are edits too, so that the list only ever grows. */
function stacks() {
  const [undo, redo] = [[], []];
  for (const edit of keeper.edits) {
    if (!edit.step) redo.length = 0;
    else (edit.step === "undo" ? undo : redo).pop();
    (edit.step === "undo" ? redo : undo).push(edit);
  }
  return { undo, redo };
}

function reverse(step) {
  const last = stacks()[step].at(-1);
  const isPossible = stands(review, last, "after");
  const changes = last.changes.map(({ slot, before, after }) => ({ slot, before: after, after: before }));
  record({ at: last.at, step, changes: isPossible ? changes : [] });
  if (!isPossible) tell(ELSEWHERE);
  last.at.voxel ? visitEdit(last.at) : visitBscan(last.at.bscan);
}
