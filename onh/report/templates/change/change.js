"use strict";
const FLICKER_MS = 500, SCALE_UM = 200;
const byId = (id) => document.getElementById(id);
const stacks = JSON.parse(byId("stacks").textContent), slider = byId("slider");
let stack, visit = 0, timer = null;

function show() {
  const [first, second] = stack.images.map((images) => images[slider.value]);
  byId("first").src = first;
  byId("second").src = second;
  byId("both").src = visit ? second : first;
  byId("both-caption").textContent = `Flickering: ${visit ? "second" : "first"}`;
  byId("place").textContent = stack.labels[slider.value];
}

function choose(index) {
  stack = stacks[index];
  slider.max = stack.labels.length - 1;
  slider.value = stack.start;
  const [width, height] = stack.sizeUm;
  document.body.style.setProperty("--aspect", width / height);
  document.body.style.setProperty("--scale", `${100 * SCALE_UM / width}%`);
  show();
}

function swap() {
  visit = 1 - visit;
  show();
}

function flicker(on) {
  clearInterval(timer);
  timer = on ? setInterval(swap, FLICKER_MS) : null;
  byId("flicker").textContent = on ? "Pause" : "Flicker";
}

slider.addEventListener("input", show);
byId("flicker").addEventListener("click", () => flicker(timer === null));
byId("swap").addEventListener("click", () => { flicker(false); swap(); });
for (const choice of document.getElementsByName("stack")) choice.addEventListener("change", () => choose(choice.value));
choose(0);
flicker(!matchMedia("(prefers-reduced-motion: reduce)").matches);
