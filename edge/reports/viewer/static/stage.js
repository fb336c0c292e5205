// The close view: it is dragged and pinched, and has a scale along its top. A drag can also measure, or draw a box.
import { clamp, figure, fill, html, svg } from "./dom.js";
import { cutsAndWaste, defectMarks, fineWood, outline, rectangle, roughWood } from "./drawing.js";
import { watchGestures } from "./gestures.js";

const MOST_PX_PER_MM = 60; // One pixel of the camera is then as large as a fingertip.
const SQUARE_PIXELS_FROM_PX_PER_MM = 12;
const REACH_PX = 32; // A tap this near to a defect chooses it.
const SCALE_PX = 28; // the height of the scale
const TICK_GAP_PX = 80;
const TICKS_MM = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000];
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

const boxBetween = (a, b) => [Math.min(a.x, b.x), Math.min(a.y, b.y), Math.max(a.x, b.x), Math.max(a.y, b.y)];
const distanceTo = ([x0, y0, x1, y1], { x, y }) => Math.hypot(Math.max(x0 - x, 0, x - x1), Math.max(y0 - y, 0, y - y1));
const areaOf = ([x0, y0, x1, y1]) => (x1 - x0) * (y1 - y0);

export class Stage {
  #view;
  #on;
  #tool = "move"; // or "ruler", or "box"
  #stroke = null; // the two ends of the ruler or the box, in millimetres
  #middle = { x: 0, y: 0 };
  #pxPerMm = 1;
  #marks = svg("g", { class: "marks" });
  #chosen = svg("g");
  #pen = svg("g");
  #drawing;
  #labels = html("div.bv-labels");

  /** `on` has `move(box)`, `choose(index or null)` and `draw(box)`. */
  constructor(view, on) {
    this.#view = view;
    this.#on = on;
    this.#drawing = svg("svg", {}, roughWood(view), fineWood(view), this.#marks, this.#chosen, this.#pen);
    const attributes = { tabindex: 0, "aria-label": "Close view", onkeydown: (event) => this.#press(event) };
    this.element = html("div.bv-stage", attributes, this.#drawing, this.#labels);
    this.redraw(view);
    watchGestures(this.element, {
      tap: (point) => this.#tap(this.#toMm(point)),
      drag: (start, last, point) => this.#drag(start, last, point),
      drop: () => this.#tool === "box" && this.#dropBox(),
      pinch: (from, to, factor) => this.#carry(from, to, factor),
    });
    new ResizeObserver(() => this.#place()).observe(this.element);
  }

  redraw(view) {
    this.#view = view;
    fill(this.#marks, cutsAndWaste(view), defectMarks(view));
    this.#place();
  }

  set tool(name) {
    this.element.dataset.tool = this.#tool = name;
    this.#stroke = null;
    this.#place();
  }

  highlight(marks) {
    fill(
      this.#chosen,
      marks.map((mark) => [outline(mark, "halo"), outline(mark, "decisive")]),
    );
  }

  goTo(x, y) {
    this.#middle = { x, y };
    this.#place();
  }

  /** Shows all of a box, with `roomMm` to spare on each side. */
  fit([x0, y0, x1, y1], roomMm = 0) {
    const { clientWidth, clientHeight } = this.element;
    this.#pxPerMm = Math.min(
      clientWidth / (x1 - x0 + 2 * roomMm),
      (clientHeight - 2 * SCALE_PX) / (y1 - y0 + 2 * roomMm),
    );
    this.goTo((x0 + x1) / 2, (y0 + y1) / 2);
  }

  zoom(factor) {
    this.#pxPerMm *= factor;
    this.#place();
  }

  #toMm({ x, y }) {
    const { clientWidth, clientHeight } = this.element;
    return {
      x: this.#middle.x + (x - clientWidth / 2) / this.#pxPerMm,
      y: this.#middle.y + (y - clientHeight / 2) / this.#pxPerMm,
    };
  }

  /** The wood that was under `from` comes under `to`. */
  #carry(from, to, factor = 1) {
    const held = this.#toMm(from);
    this.#pxPerMm = this.#allowed(this.#pxPerMm * factor);
    const now = this.#toMm(to);
    this.goTo(this.#middle.x + held.x - now.x, this.#middle.y + held.y - now.y);
  }

  #allowed(pxPerMm) {
    const { width, height } = this.#view.picture;
    const whole = Math.min(this.element.clientWidth / width, (this.element.clientHeight - 2 * SCALE_PX) / height);
    return clamp(pxPerMm, whole, MOST_PX_PER_MM);
  }

  #drag(start, last, point) {
    if (this.#tool === "move") return this.#carry(last, point);
    this.#stroke = [this.#toMm(start), this.#toMm(point)];
    this.#place();
  }

  #dropBox() {
    const box = boxBetween(...this.#stroke);
    this.#stroke = null;
    this.#place();
    this.#on.draw(box);
  }

  /** Of the defects under the finger, the smallest is meant: a large one can be tapped elsewhere. */
  #tap(point) {
    const near = this.#view.defects
      .flatMap(({ box }, index) =>
        box ? { index, px: distanceTo(box, point) * this.#pxPerMm, area: areaOf(box) } : [],
      )
      .filter(({ px }) => px <= REACH_PX)
      .sort((a, b) => a.px - b.px || a.area - b.area);
    this.#on.choose(near[0]?.index ?? null);
  }

  #press(event) {
    const arrow = ARROWS[event.key];
    if (arrow) this.#carry({ x: 0, y: 0 }, { x: 120 * arrow[0], y: 60 * arrow[1] });
    else if (event.key === "+" || event.key === "-") this.zoom(event.key === "+" ? 2 : 0.5);
    else return;
    event.preventDefault();
  }

  #place() {
    const { clientWidth, clientHeight } = this.element;
    if (!clientWidth) return;
    const { width, height } = this.#view.picture;
    const scale = (this.#pxPerMm = this.#allowed(this.#pxPerMm));
    const [seenX, seenY] = [clientWidth / scale, clientHeight / scale];
    const within = (mm, seen, all, spare) =>
      seen >= all + 2 * spare ? all / 2 : clamp(mm, seen / 2 - spare, all - seen / 2 + spare);
    this.#middle = {
      x: within(this.#middle.x, seenX, width, 16 / scale),
      y: within(this.#middle.y, seenY, height, SCALE_PX / scale),
    };
    const [left, top] = [this.#middle.x - seenX / 2, this.#middle.y - seenY / 2];
    this.#drawing.setAttribute("viewBox", `${left} ${top} ${seenX} ${seenY}`);
    this.#drawing.classList.toggle("square-pixels", scale >= SQUARE_PIXELS_FROM_PX_PER_MM);
    const at = (x, y) => ({ left: `${(100 * (x - left)) / seenX}%`, top: `${(100 * (y - top)) / seenY}%` });
    fill(this.#labels, this.#faceNames(at, left, top), this.#scale(at, left, top, seenX), this.#reading());
    fill(this.#pen, this.#stroke && this.#penMarks(...this.#stroke));
    this.#on.move([Math.max(left, 0), Math.max(top, 0), Math.min(left + seenX, width), Math.min(top + seenY, height)]);
  }

  #scale(at, left, top, seenX) {
    const { lead, width } = this.#view.picture;
    const step = TICKS_MM.find((mm) => mm * this.#pxPerMm >= TICK_GAP_PX) ?? TICKS_MM.at(-1);
    const ticks = [];
    for (
      let mm = Math.max(Math.ceil((left - lead) / step), 0) * step;
      lead + mm < Math.min(left + seenX, width);
      mm += step
    ) {
      ticks.push(html("span", { style: at(lead + mm, top) }, figure(mm), !ticks.length && " mm"));
    }
    return html("div.scale", {}, ticks);
  }

  #faceNames(at, left, top) {
    const { faces } = this.#view.picture;
    const under = top + SCALE_PX / this.#pxPerMm;
    return faces
      .filter(({ box }) => faces.length > 1 && box[3] > under && (box[3] - box[1]) * this.#pxPerMm > 12)
      .map(({ name, box }) => html("span.face", { style: at(left, Math.max(box[1], under)) }, name));
  }

  #penMarks(a, b) {
    const ends = `M${a.x} ${a.y}h0M${b.x} ${b.y}h0`;
    if (this.#tool === "box")
      return ["halo", "pen"].map((style) => rectangle(boxBetween(a, b), { class: `mark ${style}` }));
    const line = ["halo", "pen"].map((style) =>
      svg("path", { class: `mark ${style}`, d: `M${a.x} ${a.y}L${b.x} ${b.y}` }),
    );
    return [line, svg("path", { class: "mark pen ends", d: ends })];
  }

  #reading() {
    if (this.#tool === "move") return null;
    if (!this.#stroke)
      return html(
        "output",
        {},
        this.#tool === "box" ? "Drag a box round the defect" : "Drag across what you want to measure",
      );
    const [x0, y0, x1, y1] = boxBetween(...this.#stroke);
    const length = this.#tool === "ruler" && html("b", {}, `${figure(Math.hypot(x1 - x0, y1 - y0), 1)} mm`);
    return html("output", {}, length, ` ${figure(x1 - x0, 1)} along, ${figure(y1 - y0, 1)} across`);
  }
}
