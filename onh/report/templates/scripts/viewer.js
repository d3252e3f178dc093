// A stack of pictures to scroll through, zoom and point at. Places are [column, row] in the scan's samples, with
// whole numbers at pixels' edges.

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
// One notch of a wheel, in pixels, lines and pages.
const NOTCHES = [100, 3, 1];
const DOUBLE_CLICK_MS = 400;
const DOUBLE_CLICK_PX = 4;

const loaded = (urls) => urls.map((src) => Object.assign(new Image(), { src }));

class Viewer {
  /**
   * `images()` gives the pictures, the first of which has the index `first`, and `paint(pen)` draws over them.
   * `letters()` gives [share of the canvas's width, share of its height, letter] for each known direction.
   * `press(place)` returns the gesture that starts there, as {move, release, paint}, or nothing to pan.
   * A tool works only while `marks`, the switch for what is drawn over the pictures, is on.
   */
  constructor(name, options) {
    Object.assign(this, options, { canvas: byId(`${name}-canvas`), slider: byId(`${name}-slider`), zoom: 1 });
    this.output = byId(`${name}-place`);
    this.scaled = this.stepsUm.every(Boolean);
    this.steps = this.scaled ? this.stepsUm : [1, 1];
    this.corner = [...this.origin];
    const aspect = (this.size[0] * this.steps[0]) / (this.size[1] * this.steps[1]);
    this.canvas.style.setProperty("--aspect", aspect);
    this.panel = this.canvas.closest(".panel");
    this.tool = () => chosen(`${name}-tool`) ?? "look";
    this.turned = 0;
    Object.assign(this.slider, { min: this.first, max: this.first + this.images().length - 1, value: this.index });

    this.slider.oninput = () => this.show(this.slider.valueAsNumber);
    byId(`${name}-in`).onclick = () => this.zoomBy(1.5);
    byId(`${name}-out`).onclick = () => this.zoomBy(1 / 1.5);
    const placeOf = (event) => {
      const { left, top } = this.canvas.getBoundingClientRect();
      return this.toPlace([event.clientX - left, event.clientY - top]);
    };
    this.canvas.onpointerdown = (event) => {
      if (event.button) return;
      this.canvas.setPointerCapture(event.pointerId);
      this.cursor = null;
      this.isRepeat = this.repeats(event);
      this.begin(placeOf(event));
    };
    this.canvas.onpointermove = (event) => event.buttons && this.gesture && this.move(placeOf(event));
    this.canvas.onpointerup = () => this.end();
    this.canvas.onpointercancel = () => this.show(this.index);
    this.canvas.addEventListener("wheel", (event) => this.wheel(event, placeOf(event)) && event.preventDefault());
    this.canvas.onkeydown = (event) => this.key(event) === false || event.preventDefault();
    this.marks.onchange = () => this.draw();
    for (const tool of this.panel.querySelectorAll(`[name=${name}-tool]`)) {
      tool.onchange = () => tool.value !== "look" && this.showMarks();
      tool.labels[0].onpointerup = () => setTimeout(() => this.canvas.focus({ preventScroll: true }));
    }
    new ResizeObserver(() => this.draw()).observe(this.canvas);
    listeners.push(() => this.draw());
    painters.set(this.canvas.id, () => this.draw());
  }

  /** Whether a press is the second of a double click. */
  repeats({ timeStamp, clientX, clientY }) {
    const [time, x, y, index, tool] = this.lastPress ?? [];
    this.lastPress = [timeStamp, clientX, clientY, this.index, this.tool()];
    const isNear = Math.hypot(clientX - x, clientY - y) <= DOUBLE_CLICK_PX;
    return timeStamp - time < DOUBLE_CLICK_MS && isNear && index === this.index && tool === this.tool();
  }

  /** Whether the viewer took the turn. Without the focus, or at the end of the stack, it is the page's. */
  wheel({ deltaMode, deltaY, ctrlKey }, place) {
    const notches = deltaY / NOTCHES[deltaMode];
    if (ctrlKey) return this.zoomBy(1.2 ** -notches, place), true;
    const end = Number(notches > 0 ? this.slider.max : this.slider.min);
    if (document.activeElement !== this.canvas || this.index === end) return false;
    this.turned += notches;
    const steps = Math.trunc(this.turned);
    this.turned -= steps;
    if (steps) this.show(this.index + steps);
    return true;
  }

  /** Whether a place is on the screen, with its marks. */
  shows(place) {
    const [[x, y], { top, width, height }] = [this.toPixels(place), this.canvas.getBoundingClientRect()];
    const isInCanvas = x >= 0 && x <= width && y >= 0 && y <= height;
    return this.marks.checked && isInCanvas && top + y >= 0 && top + y <= byId("review").getBoundingClientRect().top;
  }

  showMarks() {
    this.marks.checked = true;
    this.draw();
  }

  /** Brings the viewer onto the screen, with its marks. */
  reveal() {
    this.panel.scrollIntoView({ block: "nearest" });
    this.showMarks();
  }

  get pixelsPerSample() {
    return [this.canvas.clientWidth, this.canvas.clientHeight].map((px, axis) => (px * this.zoom) / this.size[axis]);
  }

  get middle() {
    return this.corner.map((edge, axis) => edge + this.size[axis] / this.zoom / 2);
  }

  toPixels = (place) => [(place[0] - this.corner[0]) * this.scale[0], (place[1] - this.corner[1]) * this.scale[1]];
  toPlace = (pixels) => this.inside(pixels.map((px, axis) => this.corner[axis] + px / this.scale[axis]));
  inside = (place) => place.map((at, axis) => clamp(at, this.origin[axis] + 0.5, this.origin[axis] + this.size[axis] - 0.5));
  pixelsApart = (one, other) => Math.hypot(...one.map((at, axis) => (at - other[axis]) * this.scale[axis]));

  key({ key, shiftKey, ctrlKey, metaKey, altKey }) {
    const arrow = ARROWS[key];
    if (ctrlKey || metaKey || altKey) return false;
    if (arrow && shiftKey) {
      this.cursor = this.inside((this.cursor ?? this.middle).map((at, axis) => at + (4 * arrow[axis]) / this.scale[axis]));
      const reach = this.size.map((samples) => (0.9 * samples) / this.zoom);
      this.panTo(this.corner.map((edge, axis) => clamp(edge, this.cursor[axis] - reach[axis], this.cursor[axis] - reach[axis] / 9)));
      this.panel.scrollIntoView({ block: "nearest" });
      this.move(this.cursor);
    } else if (arrow) this.show(this.index + arrow[0] + arrow[1]);
    else if (key === "Enter" && this.cursor) this.enter();
    else if (key === "Escape") this.gesture ? this.show(this.index) : this.canvas.blur();
    else if (key === "+" || key === "-") this.zoomBy(key === "+" ? 1.5 : 1 / 1.5, this.cursor ?? this.middle);
    else return false;
  }

  enter() {
    this.isRepeat = false;
    if (this.gesture) this.end();
    else if (this.tool() === "look" || this.shows(this.cursor)) this.begin(this.cursor);
    else {
      this.centreOn(this.cursor);
      this.reveal();
    }
  }

  begin(start) {
    if (this.tool() !== "look" && !this.marks.checked) return this.showMarks();
    // The keyboard's cursor pans by itself.
    const pan = this.cursor ? null : (place) => this.panTo(this.corner.map((edge, axis) => edge + start[axis] - place[axis]));
    this.gesture = this.press(start) ?? { move: pan };
    if (this.isRepeat && !this.gesture.move) return void (this.gesture = null);
    this.gesture.move ? this.move(start) : this.end();
  }

  move(place) {
    this.gesture?.move(place);
    this.draw();
  }

  end() {
    const { gesture } = this;
    this.gesture = null;
    gesture?.release?.();
    this.draw();
  }

  panTo(corner) {
    const slack = this.size.map((samples) => samples - samples / this.zoom);
    this.corner = corner.map((edge, axis) => clamp(edge, this.origin[axis], this.origin[axis] + slack[axis]));
  }

  centreOn(place) {
    this.panTo(place.map((at, axis) => at - this.size[axis] / this.zoom / 2));
  }

  zoomBy(factor, about = this.middle) {
    const before = this.zoom;
    this.zoom = clamp(before * factor, 1, 12);
    this.panTo(this.corner.map((edge, axis) => about[axis] - ((about[axis] - edge) * before) / this.zoom));
    this.draw();
  }

  show(index) {
    this.gesture = null;
    this.slider.value = index;
    this.index = this.slider.valueAsNumber;
    this.draw();
  }

  draw() {
    const image = this.images()[this.index - this.first];
    this.scale = this.pixelsPerSample;
    this.output.value = this.label(this.index);
    if (!image.complete) return void (image.onload = () => this.draw());
    const pen = freshPen(this.canvas);
    pen.drawImage(image, ...this.toPixels(this.origin), this.size[0] * this.scale[0], this.size[1] * this.scale[1]);
    this.paint(pen);
    this.gesture?.paint?.(pen);
    if (this.cursor && !figureScale) {
      const [x, y] = this.toPixels(this.cursor);
      for (const [colour, width] of HALOED) stroke(pen, [[x - 8, y], [x + 8, y], [NaN, NaN], [x, y - 8], [x, y + 8]], colour, width);
    }
    this.paintLetters(pen);
    paintScaleBar(pen, this.scale[0] / this.steps[0], this.scaled ? "µm" : "pixels");
  }

  paintLetters(pen) {
    const [width, height] = [this.canvas.clientWidth, this.canvas.clientHeight];
    for (const [across, down, letter] of this.letters()) {
      if (across >= 0 && across <= 1) paintLetter(pen, letter, clamp(across * width, 14, width - 14), clamp(down * height, 12, height - 12));
    }
  }
}
