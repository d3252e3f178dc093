// Drawing on a canvas, in CSS pixels.

// White over black shows on any picture.
const HALOED = [["black", 4], ["white", 2]];

const pixelRatio = () => figureScale ?? devicePixelRatio;

/** Clears the canvas, and returns its pen. */
function freshPen(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((px) => Math.round(px * pixelRatio()));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = canvas.getContext("2d");
  pen.reset();
  Object.assign(pen, { fillStyle: COLOURS.screen }).fillRect(0, 0, width, height);
  pen.scale(pixelRatio(), pixelRatio());
  return Object.assign(pen, { font: "12px system-ui, sans-serif", lineJoin: "round" });
}

/** A line through points, broken where one is not a number. */
function stroke(pen, points, colour, width = 1.5) {
  pen.beginPath();
  let down = false;
  for (const [x, y] of points) {
    if (y === y) down ? pen.lineTo(x, y) : pen.moveTo(x, y);
    down = y === y;
  }
  Object.assign(pen, { strokeStyle: colour, lineWidth: width }).stroke();
}

function write(pen, text, x, y, colour = "white", textAlign = "left") {
  Object.assign(pen, { strokeStyle: "#000b", lineWidth: 3, fillStyle: colour, textAlign }).strokeText(text, x, y);
  pen.fillText(text, x, y);
}

/** A direction on the fundus, such as T, centred on a point. */
function paintLetter(pen, letter, x, y) {
  pen.save();
  pen.font = "bold 14px system-ui, sans-serif";
  write(pen, letter, x, y + 5, "white", "center");
  pen.restore();
}

/** From the lower left corner: to the right, or else upward. */
function paintScaleBar(pen, pixelsPerUnit, unit, isUpright = false) {
  const most = (isUpright ? 90 : 120) / pixelsPerUnit;
  const power = 10 ** Math.floor(Math.log10(most));
  const [length, y] = [power * ([5, 2].find((digit) => digit * power <= most) ?? 1), pen.canvas.clientHeight - 12];
  const end = isUpright ? [12, y - length * pixelsPerUnit] : [12 + length * pixelsPerUnit, y];
  for (const [colour, width] of HALOED) stroke(pen, [[12, y], end], colour, width);
  write(pen, `${length} ${unit}`, 18, isUpright ? end[1] + 4 : y - 7);
}
