// The first screen: this shift's figures, the last board, and what the orders still need.
import { figure, fill, html, money } from "/viewer/dom.js";
import { read } from "../api.js";
import { node } from "../node.js";
import { button, counted, empty, gradeChip, gradeColour, localView, panel, soft, timeText } from "../parts.js";
import { orderRow, shortBoardRow } from "../rows.js";
import { redrawn, reloaded } from "../updates.js";

const BOARD_PACE_MS = 1500; // time to look at one board
const FIGURES_PACE_MS = 2000;
const ROWS = 5;

const tile = (name, amount, unit, more) =>
  html(
    "a.tile",
    { href: "#/boards?time=shift" },
    soft(name),
    html("b", {}, amount, unit && html("small", {}, ` ${unit}`)),
    html("small.soft", {}, more),
  );

function shiftTiles({ since_s, until_s }, figures) {
  const measured = figures.volume_m3 > 0 || !figures.pieces; // Without a thickness there is no volume.
  const wholeDay = until_s - since_s > 22 * 3600;
  return [
    tile(wholeDay ? "Boards today" : `Boards since ${timeText(since_s, false).slice(-5)}`, figure(figures.boards), "", [
      `${figure(figures.refused)} refused`,
      figures.not_cut > 0 && `, ${figure(figures.not_cut)} not cut`,
    ]),
    measured
      ? tile(
          "Volume",
          figure(figures.volume_m3 ?? 0, figures.volume_m3 < 100 ? 2 : 1),
          "m³",
          `${figure(figures.metres)} m`,
        )
      : tile("Length", figure(figures.metres), "m", "thickness not known"),
    tile("Value", money(figures.value), "", counted(figures.pieces, "piece")),
    tile("Yield", figures.yield_percent == null ? "–" : figure(figures.yield_percent, 1), "%", "of the length"),
    html(
      "div.tile.mix",
      {},
      soft("Grade mix"),
      html(
        "span.meter",
        {},
        figures.grades.map(({ grade, metres }) =>
          html("i", { style: { flex: metres * 1000, background: gradeColour(grade) } }),
        ),
      ),
      html(
        "span.legend",
        {},
        figures.grades.map(({ grade, percent }) => html("span", {}, gradeChip(grade), ` ${figure(percent)}%`)),
      ),
    ),
  ];
}

/** It follows the line until someone touches it, and then stays until they let it go. */
function lastBoard() {
  const place = html(
    "div",
    { onclick: (event) => event.target.closest("board-viewer") && hold(true) },
    empty("No board has passed yet."),
  );
  const actions = html("span.actions");
  const element = html("section.panel.last-board", { "aria-label": "The last board" }, actions, place);
  let held = false;
  let shown = {};

  function hold(on) {
    held = on;
    element.classList.toggle("held", held);
    if (!held) shown = { number: shown.number }; // A new viewer starts with its close view shut.
    showActions(held, shown.number);
  }

  const showActions = redrawn(actions, (isHeld, number) => [
    isHeld && button("Follow the line", () => hold(false), ".primary"),
    number != null && html("a.button", { href: `#/boards/${number}` }, "Examine"),
  ]);
  const load = reloaded(
    place,
    async (number) => {
      const board = await read(`boards/${number}`);
      const [text, view] = [JSON.stringify([board.view, held]), localView(board)];
      if (number !== shown.number && held) return;
      if (number !== shown.number || !shown.viewer)
        shown = { number, viewer: fill(place, html("board-viewer", { compact: true })).firstChild };
      if (text !== shown.text)
        shown.viewer.view = { ...view, title: `${held ? "Held" : "Last"}: ${view.title.toLowerCase()}` };
      shown.text = text;
      // It never shrinks, so that the rest of the screen stands still while boards pass.
      if (!held) place.style.minHeight = `${place.offsetHeight}px`;
      showActions(held, number);
    },
    BOARD_PACE_MS,
  );
  return {
    element,
    update: (status) =>
      status.last_board != null && load(held ? shown.number : status.last_board, status.revision, held),
  };
}

export function nowScreen() {
  const [tiles, orders, recent] = [html("div.tiles"), html("div"), html("div")];
  const board = lastBoard();
  const showTiles = redrawn(tiles, shiftTiles);
  const showRecent = redrawn(recent, (boards) => (boards.length ? boards.map(shortBoardRow) : empty("None yet.")));
  const showOrders = redrawn(orders, (rows) => {
    const openFirst = [...rows].sort((a, b) => (b.made < b.quantity) - (a.made < a.quantity));
    const more = rows.length > ROWS && empty(`And ${figure(rows.length - ROWS)} more.`);
    return rows.length
      ? [openFirst.slice(0, ROWS).map(orderRow), more]
      : empty("There are no orders. Boards are cut for their value.");
  });
  const loadFigures = reloaded(
    tiles,
    async () => {
      const finished = { limit: ROWS, before: (node.status.last_board ?? 0) + 1 };
      const [{ shift, figures }, { boards }] = await Promise.all([read("shift"), read("boards", finished)]);
      showTiles(shift, figures, node.colours);
      showRecent(boards, node.colours);
    },
    FIGURES_PACE_MS,
  );
  const all = (screen) => html("a.button", { href: `#/${screen}` }, `All ${screen}`);
  return {
    element: html(
      "div.now.live",
      {},
      tiles,
      board.element,
      panel("Orders", all("orders"), orders),
      panel("Latest boards", all("boards"), recent),
    ),
    update(status) {
      board.update(status);
      showOrders(status.orders);
      loadFigures(status.revision, Math.floor(node.nowS / 60), node.colours); // A new shift begins on a whole minute.
    },
  };
}
