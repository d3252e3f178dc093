// The B-scans, with their surfaces and the tools that correct them.

const GRIP_PX = 14;
const TITLES_BELOW_ILM = { rnfl: "RNFL edge", lamina: "lamina" };
const FAR_FROM_DISC = "Not applied: this opening is far from the disc. To extend the disc, work outward from its edge, B-scan by B-scan.";
let bscanView;

const placedEnds = (bscan) => itemsIn("openings", bscan).at(-1)?.ends;
const endsOf = (bscan) => placedEnds(bscan) ?? tracedEnds(bscan);
const isLeftOut = (bscan) => review.has(`left_out ${bscan}`);
const correctionsOf = (bscan) => ["openings", ...SURFACES].map((list) => `${list} ${bscan}`).filter((slot) => review.has(slot));
// An opening that runs off the scan has no end there. A review still needs two, and takes the scan's edge for it.
const isInScan = ([ascan]) => ascan > -0.5 && ascan < ascanCount - 0.5;
const placeOfPoint = ([ascan, row]) => [ascan + 0.5, row];

function tracedEnds(bscan) {
  const ends = data.bscans.ends[bscan];
  if (ends?.length !== 1) return ends;
  const [[ascan, row]] = ends;
  const opensRight = Number.isNaN(surfaces.bm[bscan][Math.ceil(ascan)]);
  return opensRight ? [[ascan, row], [ascanCount - 0.5, row]] : [[-0.5, row], [ascan, row]];
}

/** For each A-scan: the row that was drawn, null where the surface was erased, or else undefined. */
function drawnRows(surface, bscan) {
  const drawn = Array.from({ length: ascanCount });
  for (const { ascan, rows } of itemsIn(surface, bscan)) rows.forEach((row, at) => (drawn[ascan + at] = row));
  return drawn;
}

/** The inverse of `drawnRows`. */
function stretchesOf(drawn, bscan) {
  const stretches = [];
  drawn.forEach((row, ascan) => {
    if (row === undefined) return;
    if (drawn[ascan - 1] === undefined) stretches.push({ bscan, ascan, rows: [] });
    stretches.at(-1).rows.push(row);
  });
  return stretches;
}

function paintSurface(pen, rows, colour, width) {
  stroke(pen, Array.from(rows, (row, ascan) => bscanView.toPixels([ascan + 0.5, row ?? NaN])), colour, width);
}

function paintEnds(pen, ends, colour) {
  for (const end of (ends ?? []).filter(isInScan)) {
    pen.beginPath();
    pen.arc(...bscanView.toPixels(placeOfPoint(end)), 5, 0, 2 * Math.PI);
    Object.assign(pen, { fillStyle: colour, strokeStyle: "black", lineWidth: 1 }).fill();
    pen.stroke();
  }
}

function paintLines(pen, bscan) {
  const placed = placedEnds(bscan);
  for (const name of new Set([...Object.keys(surfaces), ...SURFACES])) {
    const [own, drawn] = [surfaces[name]?.[bscan] ?? [], drawnRows(name, bscan)];
    const isInOpening = (ascan) => placed && (name === "bm" || name === "rnfl") && ascan > placed[0][0] && ascan < placed[1][0];
    paintSurface(pen, own.map((row, ascan) => (drawn[ascan] === undefined && !isInOpening(ascan) ? row : NaN)), COLOURS[name]);
    paintSurface(pen, drawn, COLOURS.added, 3.5);
    paintSurface(pen, drawn, COLOURS[name], 1.2);
    pen.setLineDash([2, 6]);
    paintSurface(pen, own.map((row, ascan) => (drawn[ascan] === null ? row : NaN)), COLOURS.added);
    pen.setLineDash([]);
  }
  for (const [side, { line, widthUm }] of (overlay.rims[bscan] ?? []).entries()) {
    const points = line.map((point) => bscanView.toPixels(placeOfPoint(point)));
    stroke(pen, points, COLOURS.rim, 2);
    write(pen, `${widthUm} µm`, points[0][0] + (side ? 4 : -48), points[0][1] + 22, COLOURS.rim);
  }
  paintEnds(pen, endsOf(bscan), placed ? COLOURS.added : COLOURS.bm);
}

function paintBscan(pen) {
  const bscan = bscanView.index;
  byId("bscan-on-map")?.setAttribute("points", overlay.bscansOnMap[bscan].join(" "));
  byId("restore").disabled = !correctionsOf(bscan).length || isLeftOut(bscan);
  if (surfaces.ilm) byId("left-out").checked = isLeftOut(bscan);
  if (isLeftOut(bscan)) write(pen, "Left out by the review", 12, 40, COLOURS.added);
  else {
    if (overlay.outliers.includes(bscan)) write(pen, "Left out: blank, repeated, or unlike its neighbours", 12, 40, COLOURS.rim);
    if (bscanView.marks.checked) paintLines(pen, bscan);
  }
  paintScaleBar(pen, bscanView.scale[1] / (depthUm ?? 1), depthUm ? "µm" : "rows", true);
}

/** As `_find_distant_openings` in onh/review/plausibility.py, for the review's openings and one more. */
function isFarFromDisc(opening) {
  const disc = data.bscans.editLimits.disc;
  if (!disc) return false;
  let [firstBscan, lastBscan] = disc.bscans;
  const [firstAscan, lastAscan] = disc.ascans;
  const offset = ({ bscan }) => Math.abs(2 * bscan - disc.bscans[0] - disc.bscans[1]);
  const others = itemsOf(review, "openings").filter(({ bscan }) => bscan !== opening.bscan);
  for (const { bscan, ends } of [...others, opening].sort((one, other) => offset(one) - offset(other))) {
    const overhangs = ends.filter(isInScan).map(([ascan]) => Math.max(firstAscan - ascan, ascan - lastAscan));
    const isBeside = ends[1][0] < firstAscan || ends[0][0] > lastAscan || Math.max(...overhangs) > disc.maxOverhang;
    const isDistant = isBeside || Math.max(firstBscan - bscan, bscan - lastBscan) > disc.maxGap;
    if (bscan === opening.bscan) return isDistant;
    if (!isDistant) [firstBscan, lastBscan] = [Math.min(firstBscan, bscan), Math.max(lastBscan, bscan)];
  }
}

/** Why a stroke is impossible, if it is. `rows` has its row at each A-scan that it covers. */
function getStrokeRefusal(surface, bscan, rows) {
  const crosses = (upper, lower) => Number.isFinite(upper) && Number.isFinite(lower) && lower < upper - data.bscans.editLimits.toleranceRows;
  if (surface === "ilm") {
    const crossed = Object.keys(TITLES_BELOW_ILM).find((name) => drawnRows(name, bscan).some((row, ascan) => crosses(rows[ascan], row)));
    return crossed && `Not applied: the ILM cannot lie below the ${TITLES_BELOW_ILM[crossed]} that you drew. Redraw or erase that first.`;
  }
  const ilm = drawnRows("ilm", bscan).map((row, ascan) => (row === undefined ? surfaces.ilm?.[bscan][ascan] : row));
  const isAbove = rows.some((row, ascan) => crosses(ilm[ascan], row));
  return isAbove && `Not applied: the ${TITLES_BELOW_ILM[surface]} cannot lie above the ILM. If the ILM is wrong, redraw it first.`;
}

function dragEnd(start) {
  const bscan = bscanView.index;
  const pointAt = ([column, row]) => [rounded(column - 0.5), rounded(row)];
  const ends = structuredClone(endsOf(bscan)) ?? [pointAt(start), pointAt(start)];
  const [left, right] = ends.map((end) => bscanView.pixelsApart(placeOfPoint(end), start));
  if (Math.min(left, right) > GRIP_PX) return;
  let isDragged = false;
  return {
    move(place) {
      isDragged ||= bscanView.pixelsApart(place, start) >= 1;
      if (isDragged) ends[left < right ? 0 : 1] = pointAt(place);
    },
    paint: (pen) => paintEnds(pen, ends, COLOURS.added),
    release() {
      if (!isDragged || Math.abs(ends[0][0] - ends[1][0]) <= 2) return;
      const opening = { bscan, ends: ends.sort((a, b) => a[0] - b[0]) };
      if (isFarFromDisc(opening)) return tell(FAR_FROM_DISC);
      edit({ bscan }, [[`openings ${bscan}`, [["openings", opening]]]]);
    },
  };
}

function dragAlong(start, isErasing) {
  const [bscan, surface] = [bscanView.index, chosen("surface")];
  const rows = Array.from({ length: ascanCount });
  let last = [Math.floor(start[0]), start[1]];
  return {
    move([column, row]) {
      const ascan = Math.floor(column);
      for (let at = last[0]; at !== ascan; at += Math.sign(ascan - at)) {
        rows[at] = last[1] + ((row - last[1]) * (at - last[0])) / (ascan - last[0]);
      }
      rows[ascan] = row;
      last = [ascan, row];
    },
    paint: (pen) => paintSurface(pen, rows, isErasing ? "#fff8" : COLOURS.added, isErasing ? 12 : 2),
    release() {
      if (rows.filter(Number.isFinite).length < 2) return;
      const refusal = !isErasing && getStrokeRefusal(surface, bscan, rows);
      if (refusal) return tell(refusal);
      // Erasing where the model has no line only takes back what was drawn.
      const erased = (ascan) => (Number.isFinite(surfaces[surface]?.[bscan][ascan]) ? null : undefined);
      const drawn = drawnRows(surface, bscan).map((row, ascan) => {
        if (rows[ascan] === undefined) return row;
        return isErasing ? erased(ascan) : rounded(rows[ascan]);
      });
      edit({ bscan }, [[`${surface} ${bscan}`, stretchesOf(drawn, bscan).map((stretch) => [surface, stretch])]]);
    },
  };
}

function pressBscan(place) {
  const tool = bscanView.tool();
  if (tool === "look") return;
  if (isLeftOut(bscanView.index)) return tell("This B-scan is left out. Untick that to correct it.");
  return tool === "bmo" ? dragEnd(place) : dragAlong(place, tool === "erase");
}

function visitBscan(bscan) {
  bscanView.show(bscan);
  bscanView.reveal();
}

/** Goes to the B-scan that passes nearest to a click on a map. */
function clickMap(event) {
  const map = event.target.closest(".map");
  if (!map) return;
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(map.getScreenCTM().inverse());
  const distances = overlay.bscansOnMap.map(
    ([[x0, y0], [x1, y1]]) => Math.abs((x1 - x0) * (y - y0) - (y1 - y0) * (x - x0)) / Math.hypot(x1 - x0, y1 - y0),
  );
  bscanView.show(distances.indexOf(Math.min(...distances)));
  bscanView.panel.scrollIntoView({ block: "nearest" });
}

/** The ends of a straight B-scan are named wherever it is zoomed. A circle's letters stay with their A-scans. */
function bscanLetters() {
  const { sides, around } = data.bscans.directions[bscanView.index];
  const shareOf = (ascan) => bscanView.toPixels([ascan + 0.5, 0])[0] / bscanView.canvas.clientWidth;
  return [...sides.map((letter, side) => [side, 0, letter]), ...around.map(([ascan, letter]) => [shareOf(ascan), 0, letter])];
}

function startBscans() {
  const images = loaded(data.bscans.images);
  bscanView = new Viewer("bscan", {
    origin: [0, 0],
    size: [ascanCount, rowCount],
    stepsUm: [ascanUm, depthUm],
    first: 0,
    index: data.bscans.start,
    marks: byId("bscan-lines"),
    images: () => images,
    label: (bscan) => [`B-scan ${bscan} (0 to ${bscanCount - 1})`, data.bscans.directions[bscan].angle].filter(Boolean).join(", "),
    letters: bscanLetters,
    paint: paintBscan,
    press: pressBscan,
  });
  const editShown = (contents) => (edit({ bscan: bscanView.index }, contents), bscanView.reveal());
  byId("restore").onclick = () => editShown(correctionsOf(bscanView.index).map((slot) => [slot, []]));
  addEventListener("click", clickMap);
  if (!surfaces.ilm) return;
  byId("left-out").onchange = ({ target }) => editShown([[`left_out ${bscanView.index}`, target.checked ? [["left_out", bscanView.index]] : []]]);
}
