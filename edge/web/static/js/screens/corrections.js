// Telling the node what it got wrong on a board. Corrections are drawn over its findings, which stay as they were.
import { swatch } from "/viewer/account.js";
import { capital, figure, fill, html, spaced } from "/viewer/dom.js";
import { change } from "../changing.js";
import { confirmed, dialog, tell } from "../dialogs.js";
import { node } from "../node.js";
import { button, soft } from "../parts.js";

const colourOf = (kind) => (Object.hasOwn(node.colours.kinds, kind) ? node.colours.kinds[kind] : "#fff");

// A face's own picture has its leading end at the top, and the viewer turns it a quarter to the left.
function mmPerPx({ box: [left, top, right, bottom], size_px: [width, height] }) {
  return { left, bottom, across: (bottom - top) / width, along: (right - left) / height };
}

function toPixels([x0, y0, x1, y1], fine) {
  const { left, bottom, across, along } = mmPerPx(fine);
  return [(bottom - y1) / across, (x0 - left) / along, (bottom - y0) / across, (x1 - left) / along];
}

function toMm([x0, y0, x1, y1], fine) {
  const { left, bottom, across, along } = mmPerPx(fine);
  return [left + y0 * along, bottom - x1 * across, left + y1 * along, bottom - x0 * across];
}

export class Corrector {
  #viewer;
  #path;
  #view;
  #corrections;
  #kinds;
  #chosen = null;
  #drawing = false;

  constructor(viewer, number) {
    this.#viewer = viewer;
    this.#path = `boards/${number}/corrections`;
    viewer.addEventListener("choose", ({ detail }) => {
      this.#chosen = detail;
      this.#draw();
    });
    viewer.addEventListener("tool", ({ detail }) => {
      this.#drawing = detail === "box";
      this.#draw();
    });
    viewer.addEventListener("draw", ({ detail }) => this.#addMissed(detail));
  }

  show(view, corrections, kinds) {
    [this.#view, this.#corrections, this.#kinds] = [view, corrections, kinds];
    const missed = corrections
      .filter(({ says, face }) => says === "missed" && this.#fine(face))
      .map((each) => this.#missed(each));
    this.#viewer.view = {
      ...view,
      defects: [...view.defects.map((defect, index) => this.#corrected(defect, index)), ...missed],
    };
    this.#viewer.choose(this.#chosen < view.defects.length ? this.#chosen : null);
  }

  get #faces() {
    return this.#view.picture?.faces.filter((face) => face.fine) ?? [];
  }

  #fine(name) {
    return this.#faces.find(({ face }) => face === name)?.fine;
  }

  #corrected(defect, index) {
    const last = this.#corrections.findLast((correction) => correction.defect === index);
    if (!last) return defect;
    if (last.says === "no_defect")
      return { ...defect, colour: "#fff", style: "dashed", note: "corrected to no defect" };
    return {
      ...defect,
      colour: colourOf(last.kind),
      note: last.kind === defect.kind ? "confirmed" : `corrected to ${spaced(last.kind)}`,
    };
  }

  #missed({ kind, face, box_px }) {
    const box = toMm(box_px, this.#fine(face));
    const size = {
      at_mm: Math.max(box[0] - this.#view.picture.lead, 0),
      along_mm: box[2] - box[0],
      across_mm: box[3] - box[1],
    };
    return { kind, face, box, ...size, colour: colourOf(kind), style: "decisive dashed", note: "added as missed" };
  }

  #words(correction) {
    const { says, kind, face } = correction;
    if (says === "rest_right") return `All else is right on the ${this.#faceName(face)}.`;
    if (says === "missed")
      return `A missed ${spaced(kind)}${this.#fine(face) ? ` at ${figure(this.#missed(correction).at_mm)} mm` : ""}.`;
    const defect = this.#view.defects[correction.defect];
    const is = says === "no_defect" ? "is no defect" : kind === defect.kind ? "is right" : `is ${spaced(kind)}`;
    return `The ${spaced(defect.kind)} at ${figure(defect.at_mm)} mm ${is}.`;
  }

  #faceName(name) {
    return this.#view.picture?.faces.find(({ face }) => face === name)?.name.toLowerCase() ?? name;
  }

  #draw() {
    const list = this.#corrections.map((correction) =>
      html(
        "li",
        {},
        html("span", {}, this.#words(correction)),
        button("Remove", () => change("DELETE", `${this.#path}/${correction.id}`)),
      ),
    );
    fill(
      this.#viewer.extras,
      html("div.correcting", {}, this.#tools()),
      list.length > 0 && html("ul.corrections", { "aria-label": "Corrections" }, list),
    );
  }

  #tools() {
    if (!this.#faces.length) return soft("The journal has no full picture of this board, so it cannot be corrected.");
    if (this.#drawing)
      return [
        html("b", {}, "Drag a box round the missed defect."),
        button("Cancel", () => (this.#viewer.tool = "move")),
      ];
    const index = this.#chosen;
    const defect = this.#view.defects[index];
    if (defect?.own && this.#fine(defect.face)) {
      return [
        html("b", {}, `The scanner says ${spaced(defect.kind)}. Is that right?`),
        button("Yes", () => this.#say({ says: "kind", defect: index, kind: defect.kind })),
        button("No defect", () => this.#say({ says: "no_defect", defect: index })),
        button("Another kind…", () => this.#sayKind({ says: "kind", defect: index })),
        button("Done", () => this.#viewer.choose(null)),
      ];
    }
    const unconfirmed = this.#faces.filter(
      ({ face }) => !this.#corrections.some((each) => each.says === "rest_right" && each.face === face),
    );
    return [
      soft(defect ? "Another node found this defect. Correct it there." : "To correct a defect, tap it."),
      button("Add a missed defect", () => (this.#viewer.tool = "box")),
      unconfirmed.map(({ face, name }) =>
        button(this.#faces.length > 1 ? `${name} is right` : "All else is right", () => this.#confirm(face)),
      ),
    ];
  }

  #say(correction) {
    return change("POST", this.#path, correction);
  }

  async #sayKind(correction) {
    const kind = await dialog("Which kind is it?", (close) => [
      html(
        "div.kinds",
        {},
        this.#kinds.map((name) => button([swatch(colourOf(name)), capital(spaced(name))], () => close(name))),
      ),
      html(
        "footer",
        {},
        button("Cancel", () => close()),
      ),
    ]);
    if (kind) await this.#say({ ...correction, kind });
  }

  async #addMissed(box) {
    const [x, y] = [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2];
    const face = this.#faces.find(({ box: [x0, y0, x1, y1] }) => x0 <= x && x <= x1 && y0 <= y && y <= y1);
    if (!face) return tell("Not on the board", "Draw the box on a face that has a picture.");
    await this.#sayKind({ says: "missed", face: face.face, box_px: toPixels(box, face.fine) });
    this.#viewer.tool = "move";
  }

  async #confirm(face) {
    const text = `Have you looked along the whole ${this.#faceName(face)}? Wood with no mark on it will be taught as clear.`;
    if (await confirmed("All else is right", text, "Yes, it is right")) await this.#say({ says: "rest_right", face });
  }
}
