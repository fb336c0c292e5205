// One board in the viewer, with the tools to correct it.
import { html } from "/viewer/dom.js";
import { read } from "../api.js";
import { changesMade } from "../changing.js";
import { localView, soft } from "../parts.js";
import { redrawn, reloaded } from "../updates.js";
import { Corrector } from "./corrections.js";
import { lastSearch } from "./search.js";

const PACE_MS = 300;
const UNSETTLED = ["unfinished", "waiting", "queued"];

export function boardScreen(number) {
  const [steps, place] = [html("div.steps"), html("div")];
  const viewer = html("board-viewer", { open: true });
  const corrector = new Corrector(viewer, number);
  let settled = false;
  let shown;

  const step = (label, to) =>
    html("a.button", { href: to != null && `#/boards/${to}`, "aria-disabled": to == null && "true" }, label);
  const showSteps = redrawn(steps, (previous, next, facts) => [
    html("a.button", { href: lastSearch }, "‹ List"),
    soft(facts),
    step("‹ Earlier", previous),
    step("Later ›", next),
  ]);
  const load = reloaded(
    place,
    async () => {
      const board = await read(`boards/${number}`);
      const { recipe, batch, fate } = board.summary;
      showSteps(
        board.previous,
        board.next,
        [recipe && `Recipe ${recipe}`, batch && `batch ${batch}`].filter(Boolean).join(", "),
      );
      settled = board.next != null && !UNSETTLED.includes(fate);
      const text = JSON.stringify([board.view, board.corrections]);
      if (!viewer.isConnected) place.append(viewer);
      if (text !== shown) corrector.show(localView(board), board.corrections, board.kinds);
      shown = text;
    },
    PACE_MS,
  );
  showSteps(null, null, "");
  return { element: [steps, place], update: (status) => load(settled || status.revision, changesMade) };
}
