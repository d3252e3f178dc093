// What Python put in the page. A voxel is [bscan, depth, ascan], with whole numbers at voxels' centres.
// A surface's row is the upper edge of a pixel.

const chosen = (name) => document.querySelector(`[name="${name}"]:checked`)?.value;
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const rounded = (value) => Math.round(value * 100) / 100;

const data = JSON.parse(byId("data").textContent);
const [bscanCount, rowCount, ascanCount] = data.shape;
const [bscanUm, depthUm, ascanUm] = data.spacingUm;
const style = getComputedStyle(document.documentElement);
const COLOURS = Object.fromEntries(
  ["ilm", "rnfl", "bm", "lamina", "rim", "pore", "confirmed", "rejected", "added", "screen"].map((name) => [
    name,
    style.getPropertyValue(`--${name}`),
  ]),
);

/** The array that `packed` in encoding.py was given, as so many rows. */
async function unpacked({ deflated, perUnit, missing }, rows) {
  const bytes = Uint8Array.from(atob(deflated), (letter) => letter.charCodeAt(0));
  const inflated = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  const differences = new Int32Array(await new Response(inflated).arrayBuffer());
  const values = new Float64Array(differences.length);
  for (let at = 0, sum = 0; at < values.length; at++) values[at] = (sum += differences[at]) === missing ? NaN : sum / perUnit;
  const length = values.length / rows;
  return Array.from({ length: rows }, (_, row) => values.subarray(row * length, (row + 1) * length));
}

/** By depth, then by pathway: [bscan, first ascan, last ascan] for each row of its pore. */
async function rowsOfPores(spans) {
  const planes = Array.from({ length: rowCount }, () => new Map());
  const [depths, ids, ...columns] = spans ? await unpacked(spans, 5) : [[]];
  depths.forEach((depth, index) => {
    if (!planes[depth].has(ids[index])) planes[depth].set(ids[index], []);
    planes[depth].get(ids[index]).push(columns.map((column) => column[index]));
  });
  return planes;
}

/** By id: {id, points, confidence}. */
async function pathwaysOf(pores) {
  const pathways = new Map();
  const [ids, bscans, depths, ascans, confidences] = pores ? await unpacked(pores, 5) : [[]];
  ids.forEach((id, index) => {
    if (!pathways.has(id)) pathways.set(id, { id, points: [], confidence: 0 });
    const pathway = pathways.get(id);
    pathway.points.push([bscans[index], depths[index], ascans[index]]);
    pathway.confidence += (confidences[index] - pathway.confidence) / pathway.points.length;
  });
  return pathways;
}

const surfaces = {};
for (const [name, rows] of Object.entries(data.bscans?.lines ?? {})) surfaces[name] = await unpacked(rows, bscanCount);

// What changes with the measures: `overlay` of page.py, the model's pores within the disc, and the added pores.
let overlay, found, addedRows;

async function readOverlay(page) {
  const next = JSON.parse(page.getElementById("overlay").textContent);
  const isSame = found && next.pores?.found.deflated === overlay.pores?.found.deflated;
  const made = isSame ? found : { pathways: await pathwaysOf(next.pores?.found), rows: await rowsOfPores(next.pores?.spans), matches: new Map() };
  [overlay, found, addedRows] = [next, made, await rowsOfPores(next.pores?.addedSpans)];
}
await readOverlay(document);
