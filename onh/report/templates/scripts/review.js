// The review, as onh_core/labels/review.py reads it, and as the page changes it.
//
// It is a map of slots. A slot is one thing that can be corrected, such as a B-scan's ILM or a pathway's verdict, and
// holds [list, item] for each of its items in the file. An edit gives some slots' content before and after, so that it
// can be undone, and can be laid over a later review. It names voxels only, and so holds under any model.

const SURFACES = ["ilm", "rnfl", "lamina"];
const LISTS = ["confirmed", "rejected", "added", "regions", "openings", ...SURFACES, "left_out"];
const FIELDS = ["bscan", "ascan", "rows", "ends", "first", "last", "pores"];

function slotOf(list, item) {
  if (list === "confirmed" || list === "rejected") return `pathway ${item[0]} ${item.at(-1)} ${item.length}`;
  if (list === "regions") return `regions ${item.first} ${item.last}`;
  return `${list} ${item.bscan ?? item}`;
}

function slotsOf(content) {
  const slots = new Map();
  for (const list of LISTS) {
    for (const item of content[list] ?? []) slots.set(slotOf(list, item), [...(slots.get(slotOf(list, item)) ?? []), [list, item]]);
  }
  return slots;
}

const itemsOf = (slots, wanted) => [...slots.values()].flat().flatMap(([list, item]) => (list === wanted ? [item] : []));
const contentOf = (slots) => ({ ...data.reviewHeader, ...Object.fromEntries(LISTS.map((list) => [list, itemsOf(slots, list)])) });

/** Downloads the review. With its page's `edits`, it can be merged with others that were made since `base`. */
function downloadReview(slots, base, browser, count, edits) {
  const offline = { browser, base, edits: edits.map(({ number, changes }) => ({ number, changes })) };
  const content = { ...contentOf(slots), browsers: { ...base, [browser]: count }, offline };
  download(new Blob([JSON.stringify(content)], { type: "application/json" }), data.reviewName);
}

const makeBrowserName = () => Math.random().toString(36).slice(2);

function withEdits(slots, edits) {
  const edited = new Map(slots);
  for (const { slot, after } of edits.flatMap(({ changes }) => changes)) after.length ? edited.set(slot, after) : edited.delete(slot);
  return edited;
}

/** Whether the slots are as an edit found them ("before"), or as it left them ("after"). */
const stands = (slots, { changes }, when) =>
  changes.every((change) => JSON.stringify(slots.get(change.slot) ?? [], FIELDS) === JSON.stringify(change[when], FIELDS));
