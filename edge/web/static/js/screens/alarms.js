// The alarms that are on, those that were, and the node's counters.
import { capital, figure, html, spaced } from "/viewer/dom.js";
import { read } from "../api.js";
import { clearButton } from "../banner.js";
import { changesMade } from "../changing.js";
import { node } from "../node.js";
import { durationText, empty, panel, pill, soft, timeText } from "../parts.js";
import { redrawn, reloaded } from "../updates.js";

const HISTORY_EVERY_S = 5; // An alarm can come and go between two looks at the status.

const alarmCard = (alarm) =>
  html(
    `div.alarm-card${alarm.stops_cutting ? ".stops" : ""}`,
    {},
    html(
      "div",
      {},
      html(
        "h3",
        {},
        alarm.title,
        " ",
        pill(alarm.stops_cutting ? "Stops cutting" : "Warning", alarm.stops_cutting ? "bad" : "warn"),
      ),
      html("p", {}, `Since ${timeText(alarm.since_s)}: ${alarm.cause}`),
      html("p", {}, html("b", {}, alarm.advice)),
    ),
    alarm.can_clear ? clearButton() : soft("It ends when its cause does."),
  );

const pastAlarm = ({ title, cause, since_s, until_s, on }) =>
  html(
    "li",
    {},
    soft(timeText(since_s)),
    html("span", {}, html("b", {}, title), soft(`: ${cause}`)),
    on
      ? pill("On", "bad")
      : html("span", {}, until_s == null ? "Until the node stopped" : durationText(until_s - since_s)),
  );

export function alarmsScreen() {
  const [current, history, counters] = [html("div.live"), html("div"), html("dl.counters.live")];
  const showCurrent = redrawn(current, (alarms, feedFault) => [
    alarms.length ? alarms.map(alarmCard) : empty("No alarm is on."),
    feedFault && html("p.notice", {}, html("b", {}, "The MQTT feed is waiting. "), feedFault),
  ]);
  const showHistory = redrawn(history, (alarms) =>
    alarms.length ? html("ul.log", {}, alarms.map(pastAlarm)) : empty("There has been no alarm."),
  );
  const showCounters = redrawn(counters, (counts) =>
    Object.entries(counts).map(([name, count]) =>
      html("div", {}, html("dt.soft", {}, capital(spaced(name))), html("dd", {}, figure(count))),
    ),
  );
  const loadHistory = reloaded(history, async () => showHistory((await read("alarms")).alarms));
  return {
    element: [
      panel("Alarms now", null, current),
      panel("History", null, history),
      panel("Counters since the node started", null, counters),
    ],
    update(status) {
      showCurrent(status.alarms, status.feed);
      showCounters(status.counters);
      loadHistory(
        status.alarms.map(({ code }) => code),
        changesMade,
        Math.floor(node.nowS / HISTORY_EVERY_S),
      );
    },
  };
}
