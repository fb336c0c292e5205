// Small pieces that several screens use.
import { figure, html, svg } from "/viewer/dom.js";
import { node } from "./node.js";

const ICONS = {
  now: "M3 12h4l3-8 4 16 3-8h4",
  saw: "M2 14h9v5H2zM15 14h7v5h-7zM13 3v18M9 7l4-4 4 4",
  boards: "M3 5h18v4H3zM3 13h8v4H3zM17 19a3 3 0 1 0 0-6 3 3 0 0 0 0 6zM19.5 18.5 22 21",
  orders: "M9 6h12M9 12h12M9 18h12M3 6l1.5 1.5L7 4.5M3 12l1.5 1.5L7 10.5M4 18h2",
  recipe: "M4 7h9M17 7h3M4 17h3M11 17h9M15 4v6M9 14v6",
  alarms: "M12 3 2 20h20zM12 10v4M12 17v.1",
  camera: "M3 7h4l2-3h6l2 3h4v13H3zM12 17a4 4 0 1 0 0-8 4 4 0 0 0 0 8z",
  changes: "M4 12a8 8 0 1 0 2.5-5.8L4 8.5M4 4v4.5h4.5M12 8v4l3 2",
  theme: "M20.5 14A8.5 8.5 0 1 1 10 3.5a7 7 0 0 0 10.5 10.5z",
};

export const icon = (name) =>
  svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));
export const button = (label, onclick, style = "") => html(`button${style}`, { type: "button", onclick }, label);
export const pill = (text, tone) => html(`span.pill.${tone}`, {}, text);
export const soft = (...text) => html("span.soft", {}, text);
export const empty = (text) => html("p.empty", {}, text);
export const field = (label, input) => html("label.field", {}, html("span", {}, label), input);
export const counted = (number, noun) => `${figure(number)} ${noun}${number === 1 ? "" : "s"}`;
export const gradeColour = (grade) =>
  Object.hasOwn(node.colours.grades, grade) ? node.colours.grades[grade] : "#686358";
export const gradeChip = (grade) => html("b.chip", { style: { background: gradeColour(grade) } }, grade);

export const panel = (title, actions, ...content) =>
  html("section.panel", {}, html("header", {}, html("h2", {}, title), actions), content);

export function table(headings, rows) {
  const row = (tag) => (cells) =>
    html(
      "tr",
      {},
      cells.map((cell) => html(tag, {}, cell)),
    );
  return html(
    "div.scroll",
    {},
    html("table.grid", {}, html("thead", {}, row("th")(headings)), html("tbody", {}, rows.map(row("td")))),
  );
}

/** Each option is its value and its words. */
export function choice(options, chosen, attributes = {}) {
  return html(
    "select",
    attributes,
    options.map(([value, words]) => html("option", { value, selected: value === chosen }, words)),
  );
}

export function fileButton(label, accept, take) {
  const input = html("input", {
    type: "file",
    accept,
    hidden: true,
    onchange: () => input.files[0] && take(input.files[0]),
  });
  const choose = () => {
    input.value = ""; // so that the same file can be chosen again
    input.click();
  };
  return [button(label, choose), input];
}

const two = (number) => String(number).padStart(2, "0");

/** In the tablet's time zone. The date is left out for today. */
export function timeText(timeS, seconds = true) {
  const at = new Date(timeS * 1000);
  const clock = [at.getHours(), at.getMinutes(), ...(seconds ? [at.getSeconds()] : [])].map(two).join(":");
  const today = at.toDateString() === new Date(node.nowS * 1000).toDateString();
  return today ? clock : `${at.getFullYear()}-${two(at.getMonth() + 1)}-${two(at.getDate())} ${clock}`;
}

export function durationText(seconds) {
  if (seconds < 100) return `${figure(Math.max(seconds, 0))} s`;
  return seconds < 6000 ? `${figure(seconds / 60)} min` : `${figure(seconds / 3600, 1)} h`;
}

/** The viewer's data, with its time written as the rest of the page writes times. */
export const localView = ({ view, summary }) => ({
  ...view,
  source: "",
  time: summary.time_s > 0 && timeText(summary.time_s),
});
