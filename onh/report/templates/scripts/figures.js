// Saving a picture or a chart as a file of its own: a canvas as PNG, and the others as SVG.

const FIGURE_SCALE = 3;
const SVG_STYLES = ["fill", "stroke", "stroke-width", "stroke-linecap", "stroke-linejoin", "opacity", "paint-order"];
SVG_STYLES.push("vector-effect", "font-family", "font-size", "text-anchor");

/** By a canvas's id: the function that draws it. */
const painters = new Map();
let figureScale = null;

function download(blob, name) {
  element("a", { href: URL.createObjectURL(blob), download: name }).click();
}

function saveCanvas(canvas, name) {
  figureScale = FIGURE_SCALE;
  painters.get(canvas.id)();
  canvas.toBlob((blob) => download(blob, `${name}.png`));
  figureScale = null;
  painters.get(canvas.id)();
}

function saveSvg(svg, name) {
  const copy = svg.cloneNode(true);
  const copies = copy.querySelectorAll("*");
  svg.querySelectorAll("*").forEach((part, index) => {
    const computed = getComputedStyle(part);
    for (const property of SVG_STYLES) copies[index].setAttribute(property, computed.getPropertyValue(property));
  });
  const { width, height } = svg.viewBox.baseVal;
  copy.setAttribute("width", svg.clientWidth);
  copy.setAttribute("height", (svg.clientWidth * height) / width);
  download(new Blob([new XMLSerializer().serializeToString(copy)], { type: "image/svg+xml" }), `${name}.svg`);
}

addEventListener("click", ({ target }) => {
  if (!target.matches(".save-figure")) return;
  const figure = target.closest("figure");
  const picture = figure.querySelector("canvas, svg");
  const title = figure.querySelector("output")?.value ?? picture.getAttribute("aria-label");
  (picture.matches("svg") ? saveSvg : saveCanvas)(picture, `${data.name} ${title.split(/[,(]/)[0].trim()}`);
});
