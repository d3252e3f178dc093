// The pathways that the page shows, and what the review says of each.

/**
 * By id: {id, points, confidence, verdict, slots}. The model's come first, with numbers as ids. Added pores, and
 * judged pathways that this model did not find, have their slot as id and no confidence.
 */
let pathways;

const inRegion = (voxel, { first, last }) => voxel.every((at, axis) => Math.round(at) >= first[axis] && Math.round(at) <= last[axis]);
const colourOf = (id) => COLOURS[pathways.get(id).verdict ?? "pore"];

/** The model's pathway in a voxel, if any. */
function foundAt(voxel) {
  const [bscan, depth, ascan] = voxel.map(Math.round);
  for (const [id, rows] of found.rows[depth]) if (rows.some(([row, first, last]) => row === bscan && first <= ascan && ascan <= last)) return id;
}

/** As `pathways_along` in onh/review/pores.py. */
function pathwaysAlong(line) {
  const hits = new Map();
  for (const id of line.map(foundAt)) if (id) hits.set(id, (hits.get(id) ?? 0) + 1);
  return [...hits.keys()].filter((id) => 2 * hits.get(id) >= Math.min(found.pathways.get(id).points.length, line.length));
}

function gatherPathways() {
  pathways = new Map([...found.pathways].map(([id, pathway]) => [id, { ...pathway, slots: [] }]));
  for (const verdict of ["rejected", "confirmed"]) {
    for (const line of itemsOf(review, verdict).filter(({ length }) => length)) {
      const slot = slotOf(verdict, line);
      if (!found.matches.has(slot)) found.matches.set(slot, pathwaysAlong(line));
      for (const id of found.matches.get(slot)) Object.assign(pathways.get(id), { verdict }).slots.push(slot);
      if (!found.matches.get(slot).length) pathways.set(slot, { id: slot, points: line, verdict, slots: [slot] });
    }
  }
  for (const voxel of itemsOf(review, "added")) {
    const slot = slotOf("added", voxel);
    pathways.set(slot, { id: slot, points: [voxel], verdict: "added", slots: [slot] });
  }
}

/** A verdict of null takes the last one back. A region's list of pores follows. */
function judge(pathway, verdict, voxel) {
  const asItem = (points, list) => [slotOf(list, points), [[list, points]]];
  const contents = pathway.slots.map((slot) => [slot, []]);
  // A line that was saved under another model may stand for further pathways, which keep their verdict.
  for (const other of pathways.values()) {
    if (other !== pathway && other.slots.some((slot) => pathway.slots.includes(slot))) contents.push(asItem(other.points, other.verdict));
  }
  if (pathway.verdict === "added") return edit({ voxel, id: pathway.id }, contents);
  if (verdict) contents.push(asItem(pathway.points, verdict));
  const isPore = verdict === "confirmed" || (!verdict && found.pathways.has(pathway.id));
  for (const region of itemsOf(review, "regions")) {
    const own = pathway.points.filter((point) => inRegion(point, region));
    if (!own.length) continue;
    const others = region.pores.filter((pore) => foundAt(pore) !== pathway.id && !own.some((point) => `${point}` === `${pore}`));
    contents.push([slotOf("regions", region), [["regions", { ...region, pores: [...others, ...(isPore ? own : [])] }]]]);
  }
  edit({ voxel, id: pathway.id }, contents);
}

/** The pores that are shown in a box. Added ones have a list of their own. */
function poresIn(region) {
  const standing = [...pathways.values()].filter(({ verdict }) => verdict !== "rejected" && verdict !== "added");
  return standing.flatMap(({ points }) => points.filter((voxel) => inRegion(voxel, region)));
}
