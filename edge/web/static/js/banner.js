// The top of every screen: whether boards are being cut, and the alarms that are on.
import { capital, html } from "/viewer/dom.js";
import { change, signIn, signOut } from "./changing.js";
import { node, watchNode } from "./node.js";
import { button, durationText, icon } from "./parts.js";
import { redrawn } from "./updates.js";

const ALARMS_IN_FULL = 2;
const byId = (id) => document.getElementById(id);

function stateNow() {
  const { status } = node;
  if (!status) return ["lost", "Connecting…", "The node has not answered yet."];
  if (node.lost) {
    return [
      "lost",
      "No contact",
      `The node has not answered for ${durationText(node.ageS)}. It may or may not be cutting. What you see is old.`,
    ];
  }
  if (status.cutting) return ["good", "Cutting", status.belt_mm_s === 0 ? "The belt is standing still." : ""];
  return [status.alarms.some((alarm) => alarm.stops_cutting) ? "bad" : "warn", "Not cutting", status.why_not];
}

export const clearButton = () => button("Clear", () => change("POST", "alarms/clear"));

function alarmLines(alarms) {
  const gravestFirst = [...alarms].sort((a, b) => b.stops_cutting - a.stops_cutting);
  const others = gravestFirst.slice(ALARMS_IN_FULL);
  return [
    gravestFirst
      .slice(0, ALARMS_IN_FULL)
      .map((alarm) =>
        html(
          `div.alarm${alarm.stops_cutting ? ".stops" : ""}`,
          {},
          html(
            "a",
            { href: "#/alarms" },
            icon("alarms"),
            html("span", {}, html("b", {}, alarm.title), " ", alarm.advice),
          ),
          alarm.can_clear && clearButton(),
        ),
      ),
    others.length > 0 &&
      html(
        "div.alarm",
        {},
        html(
          "a",
          { href: "#/alarms" },
          icon("alarms"),
          html("b", {}, `Also: ${others.map((alarm) => alarm.title).join(", ")}`),
        ),
      ),
  ];
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
}

function switchTheme() {
  const theme = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
  localStorage.setItem("theme", theme);
  setTheme(theme);
}

export function startBanner() {
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  prefersDark.onchange = () => setTheme(localStorage.getItem("theme") ?? (prefersDark.matches ? "dark" : "light"));
  prefersDark.onchange();

  const showWords = redrawn(byId("words"), (label, why) => [html("b", {}, label), html("span", {}, why)]);
  const showNode = redrawn(byId("node"), (name, recipe, batch) => [
    html("b", {}, capital(name)),
    html("span", {}, [recipe && `${recipe.name}${recipe.taught ? ", taught" : ""}`, batch].filter(Boolean).join(" · ")),
  ]);
  const showSwitches = redrawn(byId("switches"), (needsPassword, signedIn) => [
    needsPassword && (signedIn ? button("Sign out", signOut) : button("Sign in", signIn)),
    html("button", { type: "button", onclick: switchTheme, "aria-label": "Light or dark" }, icon("theme")),
  ]);
  const showAlarms = redrawn(byId("alarms"), alarmLines);

  watchNode(() => {
    const { status } = node;
    const [tone, label, why] = stateNow();
    byId("state").className = tone;
    document.body.classList.toggle("no-contact", node.lost);
    showWords(label, why);
    for (const echo of document.querySelectorAll(".state-echo"))
      Object.assign(echo, { textContent: label, className: `state-echo pill ${tone}` });
    // A tab in the background is not kept up to date, so its title never says that boards are being cut.
    document.title = [status?.name, "sawline"].filter(Boolean).join(" · ");
    showSwitches(status?.access.needs_password, status?.access.signed_in);
    if (!status) return;
    showNode(status.name, status.recipe, status.batch);
    showAlarms(
      status.alarms.map(({ title, advice, stops_cutting, can_clear }) => ({ title, advice, stops_cutting, can_clear })),
    );
  });
  new ResizeObserver(() =>
    document.documentElement.style.setProperty("--top", `${byId("top").offsetHeight}px`),
  ).observe(byId("top"));
}
