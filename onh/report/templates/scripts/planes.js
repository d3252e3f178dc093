// The en-face planes, with their pores and the tools that review them.

const REACH_PX = 6;
let planeView;
let selected = null;

const placeOfVoxel = ([bscan, , ascan]) => [ascan + 0.5, bscan + 0.5];
const voxelAt = ([column, row]) => [rounded(row - 0.5), planeView.index, rounded(column - 0.5)];
const inPlane = (voxels) => voxels.filter((voxel) => Math.round(voxel[1]) === planeView.index);
const unfoundPathways = () => [...pathways.values()].filter(({ id }) => !found.pathways.has(id));

/** The added pore or unfound pathway whose ring holds the voxel. */
function ringAt(voxel) {
  const isNear = (point) => planeView.pixelsApart(placeOfVoxel(point), placeOfVoxel(voxel)) <= REACH_PX;
  return unfoundPathways().findLast(({ points }) => inPlane(points).some(isNear));
}

/** That, or else the pathway whose pore is nearest to the voxel in its plane, if it is within reach. */
function pathwayAt(voxel) {
  const [bscan, depth, ascan] = voxel;
  let [nearest, reachPx] = [null, REACH_PX];
  for (const [id, rows] of found.rows[depth]) {
    for (const [row, first, last] of rows) {
      const edge = [clamp(ascan, first - 0.5, last + 0.5), clamp(bscan, row - 0.5, row + 0.5)];
      const distance = planeView.pixelsApart([ascan, bscan], edge);
      if (distance <= reachPx) [nearest, reachPx] = [id, distance];
    }
  }
  return ringAt(voxel) ?? pathways.get(nearest);
}

/** The outline of a pore's voxels, with its corners rounded. */
function paintPore(pen, rows, colour, dashes = []) {
  const [top, bottom] = [rows[0], rows.at(-1)];
  const corners = [
    [top[1], top[0]],
    [top[2] + 1, top[0]],
    ...rows.slice(1, -1).map(([bscan, , last]) => [last + 1, bscan + 0.5]),
    [bottom[2] + 1, bottom[0] + 1],
    [bottom[1], bottom[0] + 1],
    ...rows.slice(1, -1).map(([bscan, first]) => [first, bscan + 0.5]).reverse(),
  ].map(planeView.toPixels);
  const halfway = (one, other) => [(one[0] + other[0]) / 2, (one[1] + other[1]) / 2];
  pen.beginPath();
  pen.moveTo(...halfway(corners.at(-1), corners[0]));
  corners.forEach((corner, at) => pen.quadraticCurveTo(...corner, ...halfway(corner, corners[(at + 1) % corners.length])));
  pen.setLineDash(dashes);
  Object.assign(pen, { strokeStyle: colour, lineWidth: 1.5 }).stroke();
  pen.setLineDash([]);
}

function paintRing(pen, voxel, radiusPx, colour, lineWidth = 2) {
  pen.beginPath();
  pen.arc(...planeView.toPixels(placeOfVoxel(voxel)), radiusPx, 0, 2 * Math.PI);
  Object.assign(pen, { strokeStyle: colour, lineWidth }).stroke();
}

function paintRegion(pen, { first, last }) {
  const [left, top] = planeView.toPixels([first[2], first[0]]);
  const [right, bottom] = planeView.toPixels([last[2] + 1, last[0] + 1]);
  Object.assign(pen, { strokeStyle: COLOURS.added, lineWidth: 1.5 }).strokeRect(left, top, right - left, bottom - top);
}

function paintPlane(pen) {
  const depth = planeView.index;
  if (!figureScale) drawPathways();
  if (!planeView.marks.checked) return;
  const regions = itemsOf(review, "regions").filter(({ first, last }) => first[1] <= depth && depth <= last[1]);
  const listed = regions.flatMap(({ pores }) => inPlane(pores));
  const listedIds = new Set(listed.map(foundAt));
  for (const [id, rows] of found.rows[depth]) {
    const { verdict, points } = pathways.get(id);
    // A later model may find a pore where a region says that there is none.
    const isDenied = !verdict && !listedIds.has(id) && regions.some((region) => points.some((point) => inRegion(point, region)));
    paintPore(pen, rows, colourOf(id), verdict === "rejected" || isDenied ? [3, 3] : []);
  }
  const rings = unfoundPathways().flatMap(({ id, points }) => inPlane(points).map((voxel) => [id, voxel]));
  for (const [id, voxel] of rings) {
    const [bscan, , ascan] = voxel.map(Math.round);
    const holds = ([row, first, last]) => row === bscan && first <= ascan && ascan <= last;
    const outline = [...addedRows[depth].values()].find((rows) => rows.some(holds));
    if (outline) paintPore(pen, outline, colourOf(id));
    paintRing(pen, voxel, outline ? 1 : REACH_PX, colourOf(id));
  }
  for (const voxel of listed.filter((pore) => !foundAt(pore))) paintRing(pen, voxel, 2, COLOURS.pore);
  for (const region of regions) paintRegion(pen, region);
  if (figureScale) return;
  for (const voxel of inPlane(pathways.get(selected)?.points ?? [])) HALOED.forEach((line) => paintRing(pen, voxel, 26, ...line));
}

function clickVerdict(verdict, voxel) {
  const pathway = pathwayAt(voxel);
  if (!pathway || (pathway.verdict === "added" && verdict === "confirmed")) return;
  select(pathway.id);
  return { release: () => judge(pathway, pathway.verdict === verdict ? null : verdict, voxel) };
}

function addPore(voxel) {
  const [ring, under] = [ringAt(voxel), pathways.get(foundAt(voxel))];
  if (ring?.verdict === "added") return { release: () => judge(ring, null, voxel) };
  if (under && under.verdict !== "rejected") return { release: () => (select(under.id), tell("That pore was found already.")) };
  const id = slotOf("added", voxel);
  return { release: () => (edit({ voxel, id }, [[id, [["added", voxel]]]]), select(id)) };
}

function markRegion(start) {
  let region, isDragged;
  return {
    move(place) {
      const corner = (pick) => voxelAt(place).map((at, axis) => Math.round(pick(at, start[axis])));
      region = { first: corner(Math.min), last: corner(Math.max) };
      isDragged = planeView.pixelsApart(place, placeOfVoxel(start)) > REACH_PX;
    },
    paint: (pen) => paintRegion(pen, region),
    release() {
      const clicked = itemsOf(review, "regions").findLast((other) => inRegion(start, other));
      if (isDragged) edit({ voxel: start }, [[slotOf("regions", region), [["regions", { ...region, pores: poresIn(region) }]]]]);
      else if (clicked && !planeView.isRepeat) edit({ voxel: start }, [[slotOf("regions", clicked), []]]);
    },
  };
}

function pressPlane(place) {
  const [tool, voxel] = [planeView.tool(), voxelAt(place)];
  if (tool === "add") return addPore(voxel);
  if (tool === "region") return markRegion(voxel);
  if (tool !== "look") return clickVerdict(tool, voxel);
  select(pathwayAt(voxel)?.id ?? selected);
}

function planeLabel(depth) {
  const standing = [...pathways.values()].filter(({ verdict, points }) => verdict !== "rejected" && inPlane(points).length);
  // A later model may have found an added pore.
  const shown = standing.filter(({ verdict, points }) => verdict !== "added" || !standing.includes(pathways.get(foundAt(points[0]))));
  const place = depthUm ? `Depth ${Math.round((depth + 0.5) * depthUm)} µm (row ${depth})` : `Plane ${depth}`;
  return `${place}, ${counted(shown.length, "pore")}`;
}

function startPlanes() {
  const [bscans, depths, ascans] = data.planes.box;
  const [raw, slabs] = [data.planes.raw, data.planes.enhanced].map(loaded);
  const stacks = { raw, enhanced: raw.map((_, plane) => slabs[Math.floor(plane / data.planes.slab)]) };
  const [left, right, top, bottom] = data.planes.sides;
  planeView = new Viewer("plane", {
    origin: [ascans[0], bscans[0]],
    size: [ascans[1] - ascans[0], bscans[1] - bscans[0]],
    stepsUm: [ascanUm, bscanUm],
    first: depths[0],
    index: data.planes.start,
    marks: byId("outlines"),
    images: () => stacks[chosen("plane-view")],
    label: planeLabel,
    letters: () => [[0, 0.5, left], [1, 0.5, right], [0.5, 0, top], [0.5, 1, bottom]],
    paint: paintPlane,
    press: pressPlane,
  });
  for (const input of document.getElementsByName("plane-view")) input.onchange = () => planeView.draw();
}
