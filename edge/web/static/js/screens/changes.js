// The log of changes.
import { html } from "/viewer/dom.js";
import { read } from "../api.js";
import { changesMade, undo } from "../changing.js";
import { confirmed } from "../dialogs.js";
import { node } from "../node.js";
import { button, empty, panel, pill, soft, timeText } from "../parts.js";
import { redrawn, reloaded } from "../updates.js";

const EVERY_S = 5; // Another tablet may make changes too.

async function askToUndo(entry) {
  if (await confirmed("Undo this change?", entry.text, "Undo")) await undo(entry);
}

const line = (entry) =>
  html(
    "li",
    {},
    soft(timeText(entry.time_s)),
    html("span", {}, entry.text, " ", html("small.soft", {}, `from ${entry.who}`)),
    entry.undone ? pill("Undone", "plain") : entry.can_undo && button("Undo", () => askToUndo(entry)),
  );

export function changesScreen() {
  const log = html("div");
  const show = redrawn(log, (changes) =>
    changes.length ? html("ul.log", {}, changes.map(line)) : empty("Nothing has been changed from this page."),
  );
  const load = reloaded(log, async () => show((await read("changes")).changes));
  return { element: panel("Changes", null, log), update: () => load(changesMade, Math.floor(node.nowS / EVERY_S)) };
}
