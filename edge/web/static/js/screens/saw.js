// The next board at a pusher, and what to do with it. The page only shows: the switches at the saw do the rest.
import { fill, html } from "/viewer/dom.js";
import { read } from "../api.js";
import { change } from "../changing.js";
import { node } from "../node.js";
import { button, counted, empty, panel, pill, soft } from "../parts.js";
import { smallPicture } from "../rows.js";
import { redrawn, reloaded } from "../updates.js";

// The node takes a press of Confirm two seconds after a board came first. No older word may be in sight by then.
const OLDEST_S = 1.5;

const queueLine = (board) =>
  html(
    "li",
    {},
    html("b", {}, `Board ${board.board_id}`),
    html(
      "span.queued",
      {},
      board.number != null && smallPicture(board.number),
      board.length_text,
      soft(`, ${counted(board.pieces, "piece")}`),
    ),
    html(
      "span.actions",
      {},
      board.number != null && html("a.button", { href: `#/boards/${board.number}` }, "Look"),
      button("Take this next", () => change("PUT", "saw/next", { board_id: board.board_id })),
    ),
  );

export function sawScreen() {
  const [words, title, picture, queue] = [html("div"), html("header"), html("div"), html("div.live")];
  const ends = html(
    "div.ends.soft",
    {},
    html("span", {}, "◀ This end to the saw"),
    html("span", {}, "This end to the pusher ▶"),
  );
  const board = html("section.panel.next-board", { hidden: true }, title, ends, picture);
  let pictured = null; // the revision of the board in the picture

  const showWords = redrawn(words, (step, instruction, fault) => [
    html("p.instruction", { "data-step": step, role: "status" }, instruction),
    fault && html("p.problem", {}, fault),
  ]);
  const showTitle = redrawn(
    title,
    (first) =>
      first && [
        html("h2", {}, `Board ${first.board_id} · ${first.length_text}`),
        first.cuts_made > 0 && pill(`${first.left_text} left`, "warn"),
      ],
  );
  const showQueue = redrawn(queue, (boards) =>
    boards.length ? html("ul.log", {}, boards.map(queueLine)) : empty("No other board is waiting."),
  );
  const loadPicture = reloaded(words, async () => {
    const { revision, view } = await read("saw/board");
    fill(picture, view && html("board-viewer", { compact: true }));
    if (view) picture.firstChild.view = view;
    pictured = revision;
  });
  return {
    element: [words, board, panel("Waiting", null, queue)],
    update({ saw }) {
      if (!saw) return;
      if (saw.board && saw.board.revision !== pictured) loadPicture(saw.board.revision, pictured);
      const fresh = !node.lost && node.ageS < OLDEST_S;
      const matched = !saw.board || saw.board.revision === pictured; // The words and the picture are never those of two boards.
      if (fresh && matched) showWords(saw.step, saw.instruction, saw.fault);
      else showWords("unknown", fresh ? "Wait…" : "Wait. The node does not answer.", "");
      board.hidden = !saw.board;
      board.style.visibility = fresh && matched ? "" : "hidden";
      showTitle(saw.board);
      showQueue(saw.queue.slice(1));
    },
  };
}
