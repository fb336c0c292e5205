// The whole board at a glance, with its pieces under it. A frame on it shows where the close view is.
import { figure, fill, html, money, svg } from "./dom.js";
import { cutsAndWaste, defectMarks, rectangle, roughWood } from "./drawing.js";
import { watchGestures } from "./gestures.js";

export class Strip {
  #frame = svg("g");

  /** `goTo` is given a point of the picture, in millimetres. */
  constructor(view, woodId, goTo) {
    const { width, height, lead } = view.picture;
    const drawing = svg(
      "svg",
      { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "The whole board" },
      svg("g", { id: woodId }, roughWood(view)),
      cutsAndWaste(view),
      defectMarks(view),
      this.#frame,
    );
    const place = ({ start_mm, end_mm }) => ({
      left: `${(100 * (lead + start_mm)) / width}%`,
      width: `${(100 * (end_mm - start_mm)) / width}%`,
    });
    const pieces = view.pieces.map((piece) =>
      html(
        "span.piece",
        { style: { ...place(piece), background: piece.colour } },
        html("b", {}, piece.grade),
        html("span", {}, figure(piece.end_mm - piece.start_mm)),
        html("span.worth", {}, money(piece.value)),
      ),
    );
    const waste = view.waste.map((span) => html("span.waste", { style: place(span), title: span.text }));
    const bar = pieces.length + waste.length > 0 && html(`div.bv-bar${view.made ? "" : ".unmade"}`, {}, waste, pieces);
    this.element = html("div.bv-strip", { style: { "--shape": width / height } }, drawing, bar);

    const show = ({ x, y }) => goTo((x * width) / drawing.clientWidth, (y * width) / drawing.clientWidth);
    watchGestures(this.element, { tap: show, drag: (_start, _last, point) => show(point) });
  }

  frame(box) {
    fill(this.#frame, box && ["halo", "frame"].map((style) => rectangle(box, { class: `mark ${style}` })));
  }
}
