// Finding boards. The query is in the address, so the way back from a board leads to the same list.
import { capital, figure, fill, html, money, spaced } from "/viewer/dom.js";
import { read } from "../api.js";
import { node } from "../node.js";
import { form, numberInput } from "../numbers.js";
import { button, choice, counted, empty, field } from "../parts.js";
import { boardRow } from "../rows.js";
import { reloaded } from "../updates.js";

const PAGE = 25;
const LISTS = { grade: "Grade", defect: "Defect", reason: "Reason", fate: "Outcome", order: "Order", batch: "Batch" };
const CODES = ["defect", "reason", "fate"];
const TIMES = [
  ["", "Any"],
  ["600", "Last 10 minutes"],
  ["3600", "Last hour"],
  ["shift", "This shift"],
  ["before", "The shift before"],
  ["between", "From … to …"],
];

export let lastSearch = "#/boards";

async function spanOf({ time, since_s, until_s }) {
  if (Number(time)) return { since_s: node.nowS - Number(time) };
  if (time !== "shift" && time !== "before") return { since_s, until_s };
  let { shift } = await read("shift");
  if (time === "before") ({ shift } = await read("shift", { at_s: shift.since_s - 1 }));
  return { since_s: shift.since_s, until_s: shift.until_s };
}

function timeInput(timeS) {
  const at = new Date(timeS * 1000);
  const value = timeS && new Date(at - at.getTimezoneOffset() * 60000).toISOString().slice(0, 16);
  return html("input", { type: "datetime-local", value });
}

function filters(query, choices) {
  const id = numberInput("Board id", query.board_id, { whole: true });
  const time = choice(TIMES, query.time ?? (query.since_s || query.until_s ? "between" : ""), {
    onchange: () => element.requestSubmit(),
  });
  const [since, until] = [timeInput(Number(query.since_s) || null), timeInput(Number(query.until_s) || null)];
  const lists = Object.keys(LISTS).map((name) => {
    const values = [...new Set([...choices[name], query[name]])].filter(Boolean);
    const options = values.map((value) => [value, CODES.includes(name) ? capital(spaced(value)) : value]);
    return [name, choice([["", "Any"], ...options], query[name], { onchange: () => element.requestSubmit() })];
  });

  function search() {
    const seconds = (input) => time.value === "between" && input.value && new Date(input.value) / 1000;
    const asked = [
      ["board_id", id.number],
      ["time", time.value],
      ["since_s", seconds(since)],
      ["until_s", seconds(until)],
    ];
    const given = [...asked, ...lists.map(([name, list]) => [name, list.value])].filter(
      ([, value]) => value || value === 0,
    );
    location.hash = `#/boards?${new URLSearchParams(given)}`;
  }

  const element = form(
    search,
    field("Board id", id),
    field("Time", time),
    time.value === "between" && [field("From", since), field("To", until)],
    lists.map(([name, list]) => (list.length > 1 || !["order", "batch"].includes(name)) && field(LISTS[name], list)),
    html(
      "span.actions",
      {},
      html("button.primary", {}, "Find"),
      Object.keys(query).length > 0 && html("a.button", { href: "#/boards" }, "Show all"),
    ),
  );
  return element;
}

function sums(count, figures) {
  const made = [
    `${figure(figures.metres)} m`,
    figures.volume_m3 > 0 && `${figure(figures.volume_m3, 2)} m³`,
    `value ${money(figures.value)}`,
  ];
  return [
    html("h2", {}, counted(count, "board")),
    count > 0 && html("span.soft", {}, made.filter(Boolean).join(" · ")),
  ];
}

export function searchScreen(query) {
  lastSearch = location.hash;
  const [top, heading, list] = [html("section.panel.filters"), html("header"), html("div")];
  const more = button("Show older boards", () => (pages += 1), ".wide");
  const newer = button("Look again for new boards", () => (rounds += 1));
  more.hidden = true;
  let [rounds, pages] = [0, 0];
  let asked, before, listedBoard;

  const loadFilters = reloaded(top, async () => fill(top, filters(query, await read("choices"))));
  // The list stands still until it is asked to change, so that a finger hits the board that the eye chose.
  const loadList = reloaded(list, async (round) => {
    const afresh = asked?.round !== round;
    const { time, ...fields } = query;
    const wanted = afresh ? { ...fields, ...(await spanOf(query)) } : asked.wanted;
    const lastBoard = node.status.last_board;
    const [found, figures] = await Promise.all([
      read("boards", { ...wanted, limit: PAGE, before: afresh ? null : before }),
      afresh && read("figures", wanted),
    ]);
    if (afresh) {
      fill(heading, sums(found.count, figures), newer);
      fill(list, !found.count && empty("No board in the journal matches."));
      [asked, listedBoard] = [{ round, wanted }, lastBoard];
    }
    list.append(...found.boards.map(boardRow));
    before = found.next_before;
    more.hidden = before == null;
  });
  return {
    element: [top, html("section.panel", {}, heading, list, more)],
    update(status) {
      loadFilters();
      loadList(rounds, pages);
      newer.hidden = status.last_board === listedBoard;
    },
  };
}
