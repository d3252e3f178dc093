// The pathways in three dimensions, at true proportions, with the frame of the plane that is shown.

const camera = { turn: 0.6, tilt: 0.55 };
// The lines change less often than the plane does, so they are kept as a picture.
const linesLayer = { canvas: document.createElement("canvas"), shows: [] };

const depthColour = (share) => `hsl(${60 - 40 * share} 95% ${80 - 25 * share}%)`;

function projection(canvas) {
  const scaled = bscanUm && ascanUm && (depthUm || rowCount === 1);
  const steps = scaled ? [bscanUm, depthUm ?? 0, ascanUm] : [1, 1, 1];
  const { box } = data.planes;
  const middle = box.map(([start, stop]) => (start + stop - 1) / 2);
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  const perUnit = (1.15 * height) / Math.hypot(...box.map(([start, stop], axis) => (stop - start) * steps[axis]));
  const [cosTurn, sinTurn, cosTilt, sinTilt] = [camera.turn, camera.tilt].flatMap((angle) => [Math.cos(angle), Math.sin(angle)]);
  function project(voxel) {
    const [y, z, x] = voxel.map((at, axis) => (at - middle[axis]) * steps[axis] * perUnit);
    return [width / 2 + x * cosTurn - y * sinTurn, height / 2 + 8 + (x * sinTurn + y * cosTurn) * sinTilt + z * cosTilt];
  }
  return { project, perUnit, unit: scaled ? "µm" : "samples" };
}

function drawLines(canvas, project) {
  const { width, height } = canvas;
  const shows = [pathways, camera.turn, camera.tilt, width];
  if (shows.every((part, index) => part === linesLayer.shows[index])) return;
  linesLayer.shows = shows;
  const pen = Object.assign(linesLayer.canvas, { width, height }).getContext("2d");
  const [top, bottom] = data.planes.box[1];
  pen.scale(pixelRatio(), pixelRatio());
  pen.lineCap = "round";
  for (const { id, points, verdict } of pathways.values()) {
    if (verdict === "rejected") continue;
    const deep = (points[points.length >> 1][1] - top) / (bottom - top);
    // Two dozen corners draw a line this small as well as all its pores do.
    const corners = points.filter((_, index) => index % Math.ceil(points.length / 24) === 0 || index === points.length - 1);
    paintPathway(pen, corners.map(project), verdict ? colourOf(id) : depthColour(deep), 1);
  }
}

/** A single pore is a dot. */
function paintPathway(pen, points, colour, width) {
  const [[x, y]] = points;
  stroke(pen, points.length > 1 ? points : [[x - 1, y], [x + 1, y]], colour, points.length > 1 ? width : width + 3);
}

function paintKey(pen) {
  const [top, bottom] = data.planes.box[1].map((row) => Math.round(row * (depthUm ?? 1)));
  const entries = [
    ...(rowCount > 1 ? [top, bottom].map((depth, end) => [depthColour(end), `${depth} ${depthUm ? "µm" : "planes"} deep`]) : [[depthColour(0), "found"]]),
    [COLOURS.confirmed, "confirmed"],
    [COLOURS.added, "added"],
    ["white", "selected"],
    [COLOURS.lamina, "shown plane"],
  ];
  pen.font = "11px system-ui, sans-serif";
  entries.forEach(([colour, text], index) => {
    const [x, y] = [8 + (index >> 1) * (pen.canvas.clientWidth / 3), 14 + 14 * (index % 2)];
    stroke(pen, [[x, y - 4], [x + 12, y - 4]], colour, 3);
    write(pen, text, x + 16, y);
  });
}

function drawPathways() {
  const canvas = byId("pathways");
  if (!canvas.clientHeight) return;
  const pen = freshPen(canvas);
  const { project, perUnit, unit } = projection(canvas);
  const [[b0, b1], , [a0, a1]] = data.planes.box;
  const depth = planeView.index;
  drawLines(canvas, project);
  pen.drawImage(linesLayer.canvas, 0, 0, canvas.clientWidth, canvas.clientHeight);
  stroke(pen, [[b0, a0], [b0, a1], [b1, a1], [b1, a0], [b0, a0]].map(([b, a]) => project([b, depth, a])), COLOURS.lamina, 1);
  if (pathways.has(selected)) paintPathway(pen, pathways.get(selected).points.map(project), "white", 3);
  const [b, a] = [(b0 + b1) / 2, (a0 + a1) / 2];
  [[b, a0], [b, a1], [b0, a], [b1, a]].forEach(([bscan, ascan], side) => paintLetter(pen, data.planes.sides[side], ...project([bscan, depth, ascan])));
  paintScaleBar(pen, perUnit, unit);
  paintKey(pen);
}

function startPathways() {
  const canvas = byId("pathways");
  painters.set(canvas.id, drawPathways);
  function rotate(across, down) {
    camera.turn -= across;
    camera.tilt = clamp(camera.tilt + down, -Math.PI / 2, Math.PI / 2);
    drawPathways();
  }
  canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
  canvas.onpointermove = (event) => event.buttons && rotate(event.movementX / 100, event.movementY / 100);
  canvas.onkeydown = (event) => {
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    rotate(...ARROWS[event.key].map((step) => step / 10));
  };
}
