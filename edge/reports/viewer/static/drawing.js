// The board as SVG. Its unit is the millimetre, from the top left corner of the unrolled board.
import { svg } from "./dom.js";

const MARGIN_MM = 1.5; // between a defect and its outline, so that the outline hides none of it

export function rectangle([x0, y0, x1, y1], attributes, grow = 0) {
  return svg("rect", {
    x: x0 - grow,
    y: y0 - grow,
    width: x1 - x0 + 2 * grow,
    height: y1 - y0 + 2 * grow,
    ...attributes,
  });
}

export const outline = (mark, style = mark.style) =>
  mark.box && rectangle(mark.box, { class: `mark ${style ?? ""}`, stroke: mark.colour }, MARGIN_MM);

/** Shows only `part` of what is drawn, stretched to fill `box`. */
function cropped(part, box, drawn) {
  const place = ([x0, y0, x1, y1]) => ({ x: x0, y: y0, width: x1 - x0, height: y1 - y0 });
  return svg(
    "svg",
    { ...place(box), viewBox: Object.values(place(part)).join(" "), preserveAspectRatio: "none" },
    drawn,
  );
}

/** A face's own picture has its leading end at the top, so it is turned to lie down. */
function fineFace({ box, fine }) {
  const [x0, y0, x1, y1] = fine.box;
  const turned = { width: y1 - y0, height: x1 - x0, transform: `translate(${x0} ${y1}) rotate(-90)` };
  return cropped(box, box, svg("image", { href: fine.url, preserveAspectRatio: "none", ...turned }));
}

/** From the one small picture of all faces, which is quick to load. */
export function roughWood({
  overview,
  picture: {
    faces,
    overview_size: [width, height],
  },
}) {
  return faces.map((face) => {
    if (!face.rough) return face.fine ? fineFace(face) : rectangle(face.board, { class: "no-picture" });
    return cropped(
      face.rough.part,
      face.rough.box,
      svg("image", { href: overview, width, height, preserveAspectRatio: "none" }),
    );
  });
}

export const fineWood = ({ picture }) => picture.faces.filter((face) => face.fine && face.rough).map(fineFace);

export function cutsAndWaste({ picture: { lead, height }, waste, cuts_mm }) {
  return [
    waste.map((span) => rectangle([lead + span.start_mm, 0, lead + span.end_mm, height], { class: "shade" })),
    svg("path", { class: "mark cut", d: cuts_mm.map((mm) => `M${lead + mm} 0V${height}`).join("") }),
  ];
}

export function defectMarks({ defects, rejected, picture: { pith, height } }) {
  return [
    [...rejected, ...defects].map((defect) => outline(defect)),
    pith && svg("circle", { class: "mark decisive", stroke: "#ff3b3b", cx: pith[0], cy: pith[1], r: height / 25 }),
  ];
}

/** A square round one defect, if its face has a picture. `woodId` names a drawing of the wood elsewhere on the page. */
export function closeUp(defect, picture, woodId) {
  if (!picture?.faces.some(({ face, rough, fine }) => face === defect.face && (rough || fine))) return null;
  const [x0, y0, x1, y1] = defect.box;
  const side = Math.min(Math.max(x1 - x0, y1 - y0) * 1.3 + 25, 200);
  const viewBox = [(x0 + x1 - side) / 2, (y0 + y1 - side) / 2, side, side].join(" ");
  return svg(
    "svg",
    { class: "close-up", viewBox, "aria-hidden": "true" },
    svg("use", { href: `#${woodId}` }),
    outline(defect, ""),
  );
}
