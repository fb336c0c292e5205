// The element board-viewer shows what `board_view` in ../__init__.py gives, from its `view` property or a JSON script inside it.
//
// Attributes: `open` shows the close view at once, `focus` opens it on the defect with that index, and `compact` leaves
// out the tables of defects.
// Events: "choose" with a defect's index or null, "tool" with a tool's name, and "draw" with a box in the picture's millimetres.
import { account, defectTable, defectText, heading, swatch } from "./account.js";
import { capital, fill, html, spaced } from "./dom.js";
import { Stage } from "./stage.js";
import { Strip } from "./strip.js";

const ROOM_ROUND_DEFECT_MM = 35;
const SHORT_SHAPE = 4; // length over width
let viewersMade = 0;

class BoardViewer extends HTMLElement {
  #view = null;
  #woodId = `wood-${++viewersMade}`;
  #strip = null;
  #stage = null; // made when first wanted, since a report may hold hundreds of boards
  #tool = "move";
  #above = html("div");
  #close = html("div.bv-close", { hidden: true });
  #below = html("div.bv-below");
  #caption = html("div.bv-caption");
  #ruler = this.#button("Ruler", () => (this.tool = this.#tool === "ruler" ? "move" : "ruler"));
  /** A page may put its own controls here, under the close view. */
  extras = html("div.bv-extras");

  connectedCallback() {
    const data = this.querySelector(":scope > script");
    if (data) this.view = JSON.parse(data.textContent);
  }

  get view() {
    return this.#view;
  }

  /** Newer facts about the same board leave the close view where it is. Another board needs another element. */
  set view(view) {
    const first = !this.#view;
    this.#view = view;
    this.#draw();
    if (!first) return this.#stage?.redraw(view);
    fill(this, this.#above, this.#close, this.extras, this.#below);
    if (this.hasAttribute("focus")) this.show(Number(this.getAttribute("focus")));
    else if (this.hasAttribute("open")) this.#opened();
  }

  /** What a drag does: "move", "ruler" or "box". */
  set tool(name) {
    this.#tool = name;
    this.#ruler.setAttribute("aria-pressed", name === "ruler");
    if (this.#opened()) this.#stage.tool = name;
    this.dispatchEvent(new CustomEvent("tool", { detail: name }));
  }

  /** Goes to a defect, and chooses it. */
  show(index, others = []) {
    const defect = this.#view.defects[index];
    if (defect.box) this.#opened().fit(defect.box, ROOM_ROUND_DEFECT_MM);
    this.choose(index, others);
  }

  choose(index, others = []) {
    const { defects } = this.#view;
    this.#describe(
      defects[index],
      others.map((other) => defects[other]),
    );
    this.dispatchEvent(new CustomEvent("choose", { detail: index }));
  }

  #describe(defect, others = []) {
    this.#stage?.highlight(defect ? [defect, ...others] : []);
    fill(
      this.#caption,
      defect
        ? [
            html("b", {}, swatch(defect.colour), capital(spaced(defect.kind)), defect.note && `: ${defect.note}`),
            defectText(defect),
          ]
        : html("span.bv-soft", {}, "Drag, pinch, or tap a defect."),
    );
  }

  #draw() {
    const view = this.#view;
    const tabled = !this.hasAttribute("compact");
    const wereOpen = [...this.#below.querySelectorAll("details")].map((table) => table.open);
    this.#strip = view.picture && new Strip(view, this.#woodId, (x, y) => this.#opened().goTo(x, y));
    fill(
      this.#above,
      heading(view),
      view.notes.map(({ tone, text }) => html(`p.bv-note.${tone}`, {}, text)),
      this.#strip?.element ??
        (view.overview && html("img.bv-plain", { src: view.overview, alt: "What the camera saw" })),
    );
    fill(
      this.#below,
      account(view, this.#woodId, (all, index, span) =>
        this.#inSight(() => (all.length ? this.show(index, all) : this.#showSpan(span))),
      ),
      tabled && defectTable("Defects", view.defects, (index) => this.#inSight(() => this.show(index))),
      tabled &&
        defectTable("Ruled out", view.rejected, (index) =>
          this.#inSight(() => this.#showRejected(view.rejected[index])),
        ),
    );
    this.#below.querySelectorAll("details").forEach((table, index) => (table.open = wereOpen[index]));
  }

  #inSight(go) {
    go();
    this.#close.scrollIntoView({ block: "nearest" });
  }

  #showSpan({ start_mm, end_mm }) {
    const { picture } = this.#view;
    this.#opened()?.fit([picture.lead + start_mm, 0, picture.lead + end_mm, picture.height], 10);
    this.choose(null);
  }

  #showRejected(defect) {
    if (defect.box) this.#opened().fit(defect.box, ROOM_ROUND_DEFECT_MM);
    this.choose(null);
    this.#describe(defect);
  }

  #button(label, onclick, name) {
    return html("button", { type: "button", onclick, "aria-label": name }, label);
  }

  /** The close view, which first shows the full width of a face at the first defect that mattered. */
  #opened() {
    const { picture, defects } = this.#view;
    if (!picture) return null;
    this.#close.hidden = false;
    if (this.#stage) return this.#stage;
    const stage = (this.#stage = new Stage(this.#view, {
      move: (box) => this.#strip.frame(box),
      choose: (index) => this.choose(index),
      draw: (box) => this.dispatchEvent(new CustomEvent("draw", { detail: box })),
    }));
    fill(
      this.#close,
      stage.element,
      html(
        "div.bv-tools",
        {},
        this.#caption,
        this.#button("−", () => stage.zoom(0.5), "Zoom out"),
        this.#button("+", () => stage.zoom(2), "Zoom in"),
        this.#button("Whole", () => stage.fit([0, 0, picture.width, picture.height])),
        this.#ruler,
        this.#marksButton(stage),
        !this.hasAttribute("open") && this.#button("Close", () => this.#shut()),
      ),
    );
    const first = defects.find(({ style, box }) => box && style.includes("decisive"));
    const [x, [, top, , bottom]] = [
      first?.box[0] ?? 0,
      picture.faces.find(({ face }) => !first || face === first.face).box,
    ];
    stage.fit([x, top, x + 1, bottom]);
    if (picture.width < SHORT_SHAPE * (bottom - top)) stage.zoom(2); // Else it would show no more than the strip does.
    this.#describe(null);
    return stage;
  }

  #marksButton(stage) {
    const button = this.#button("Marks", () =>
      button.setAttribute("aria-pressed", !stage.element.classList.toggle("unmarked")),
    );
    button.setAttribute("aria-pressed", true);
    return button;
  }

  #shut() {
    this.#close.hidden = true;
    this.#strip.frame(null);
  }
}

customElements.define("board-viewer", BoardViewer);
