// What a change would have done to the latest boards. Only from here can the change be made.
import { figure, html } from "/viewer/dom.js";
import { change, permitted } from "./changing.js";
import { dialog, yesOrCancel } from "./dialogs.js";
import { counted, gradeChip, table, timeText } from "./parts.js";

function difference(before, after, write, coloured = false) {
  const size = write(Math.abs(after - before));
  if (size === write(0)) return html("span.soft", {}, "same");
  const tone = coloured ? (after > before ? ".gain" : ".loss") : "";
  return html(`b${tone}`, {}, `${after > before ? "+" : "−"}${size}`);
}

const money = (value) => figure(value, 2);
const compared = (name, before, after, write, coloured) => [
  name,
  write(before),
  write(after),
  difference(before, after, write, coloured),
];
const headings = (first) => [first, "Now", "Would be", "Change"];

function sums({ before, after }) {
  const metres = (side, name) => side.grades.find(({ grade }) => grade === name)?.metres ?? 0;
  const grades = [...new Set([...before.grades, ...after.grades].map(({ grade }) => grade))];
  return table(headings(""), [
    compared("Value", before.value, after.value, money, true),
    compared("Yield, %", before.yield_percent ?? 0, after.yield_percent ?? 0, (percent) => figure(percent, 1), true),
    ...(before.volume_m3 || after.volume_m3
      ? [compared("Volume, m³", before.volume_m3, after.volume_m3, (m3) => figure(m3, 3))]
      : []),
    ...grades.map((grade) =>
      compared([gradeChip(grade), " metres"], metres(before, grade), metres(after, grade), (m) => figure(m, 1)),
    ),
  ]);
}

function details({ orders, largest }) {
  const boardLink = ({ number, board_id, time_s }) =>
    html(
      "a",
      { href: `#/boards/${number}`, target: "_blank" },
      `Board ${board_id ?? "with no id"}, ${timeText(time_s)}`,
    );
  return [
    orders.length > 0 &&
      table(
        headings("Pieces for"),
        orders.map((row) => compared(`${row.order}, ${row.part}`, row.before, row.after, figure)),
      ),
    largest.length > 0 &&
      table(
        headings("Value changes most"),
        largest.map((row) => compared(boardLink(row), row.before, row.after, money, true)),
      ),
  ];
}

/** Gives the log's entry, or null if the change was not made. */
export async function previewThenChange(path, body, yes) {
  const preview = await permitted("Trying it on the latest boards…", "POST", `${path}/preview`, body);
  const agreed =
    preview &&
    (await dialog("What this would have done", (close) => [
      html(
        "p.lead",
        {},
        preview.boards
          ? `Of the latest ${counted(preview.boards, "board")}, ${figure(preview.changed)} would change.`
          : "There are no boards to try it on yet.",
      ),
      preview.note && html("p.notice", {}, preview.note),
      preview.boards > 0 && [sums(preview), details(preview)],
      yesOrCancel(close, yes),
    ]));
  return agreed ? change("PUT", path, body) : null;
}
