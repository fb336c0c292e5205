// A table of fields, whose rows can be added and removed.
import { fill, html } from "/viewer/dom.js";
import { table } from "../parts.js";

/** `inputsOf(row)` gives the row's `cells`, and `read`, which gives what they now hold. A new row starts from `{}`. */
export function rowEditor(headings, given, inputsOf) {
  const element = html("div.row-editor", {}, table([...headings, ""], []));
  const body = element.querySelector("tbody");

  function lineOf(row) {
    const { cells, read } = inputsOf(row);
    const remove = html(
      "button",
      { type: "button", "aria-label": "Remove the row", onclick: () => line.remove() },
      "✕",
    );
    const line = Object.assign(
      html(
        "tr",
        {},
        [...cells, remove].map((cell) => html("td", {}, cell)),
      ),
      { read },
    );
    return line;
  }

  const replace = (rows) => fill(body, rows.map(lineOf));
  replace(given);
  return {
    element,
    replace,
    read: () => [...body.children].map((line) => line.read()),
    add: () => body.appendChild(lineOf({})).querySelector("input, select").focus(),
  };
}
