// Rows for boards and for orders, which the first screen shares with theirs.
import { figure, html, money, sizeText, spaced } from "/viewer/dom.js";
import { gradeColour, pill, soft, timeText } from "./parts.js";

export const smallPicture = (number) =>
  html("img", {
    src: `/api/boards/${number}/overview.jpg`,
    alt: "",
    loading: "lazy",
    onerror: ({ target }) => target.remove(),
  });

function piecesBar({ pieces, length_mm }) {
  const share = (mm) => `${(100 * mm) / length_mm}%`;
  return html(
    "span.pieces",
    {},
    pieces.map(({ start_mm, end_mm, grade }) =>
      html(
        "span",
        { style: { left: share(start_mm), width: share(end_mm - start_mm), background: gradeColour(grade) } },
        grade,
      ),
    ),
  );
}

const name = (board) => html("span.name", {}, html("b", {}, board.board_id ?? "No id"), soft(timeText(board.time_s)));
const worth = (board) => html("b.worth", {}, board.pieces.length > 0 && money(board.value));

export const shortBoardRow = (board) =>
  html(
    "a.board-row.short",
    { href: `#/boards/${board.number}` },
    name(board),
    board.pieces.length ? piecesBar(board) : html("span", {}, pill(board.verdict, board.tone)),
    worth(board),
  );

export function boardRow(board) {
  const defects = Object.entries(board.defects)
    .map(([kind, count]) => `${count} ${spaced(kind)}`)
    .join(", ");
  return html(
    "a.board-row",
    { href: `#/boards/${board.number}` },
    name(board),
    html(
      "span.wood",
      {},
      smallPicture(board.number),
      board.pieces.length > 0 && piecesBar(board),
      html("small.soft", {}, [sizeText(board), board.why || defects].filter(Boolean).join(" · ")),
    ),
    html("span.outcome", {}, pill(board.verdict, board.tone), worth(board)),
  );
}

export function orderRow({ order, part, quantity, made, coming }) {
  const share = (pieces) => ({ width: `${(100 * pieces) / Math.max(quantity, made + coming, 1)}%` });
  const needed = quantity - made;
  return html(
    "div.order-row",
    {},
    html("span", {}, html("b", {}, order), " ", soft(part)),
    needed > 0
      ? html("b", {}, `${figure(needed)} to go`)
      : pill(quantity ? "Filled" : "Held back", quantity ? "good" : "plain"),
    html("span.meter", {}, html("i", { style: share(made) }), html("i.coming", { style: share(coming) })),
    soft(`${figure(made)} of ${figure(quantity)}`, coming > 0 && `, ${figure(coming)} on the way`),
  );
}
