// Questions that cover the page, and the line at its foot that says what has been done.
import { fill, html } from "/viewer/dom.js";
import { button } from "./parts.js";

const TOAST_MS = 10000;
let toastTimer;

/** `draw` is given a function that closes the dialog with an answer. Any other closing answers `undefined`. */
export function dialog(title, draw) {
  return new Promise((resolve) => {
    const close = (answer) => {
      box.remove();
      resolve(answer);
    };
    const box = html("dialog", { "aria-label": title, onclose: () => close() });
    // A dialog dims the page, so it repeats the node's state.
    fill(box, html("header", {}, html("h2", {}, title), html("span.state-echo")), draw(close));
    document.body.append(box);
    box.showModal();
  });
}

export const tell = (title, text) =>
  dialog(title, (close) => [
    html("p", {}, text),
    html(
      "footer",
      {},
      button("Close", () => close(), ".primary"),
    ),
  ]);

export const yesOrCancel = (close, yes) =>
  html(
    "footer",
    {},
    button("Cancel", () => close(false)),
    button(yes, () => close(true), ".primary"),
  );

export const confirmed = (title, text, yes) => dialog(title, (close) => [html("p", {}, text), yesOrCancel(close, yes)]);

/** Covers the page until `work` is done, so that a second tap cannot do it twice. */
export async function waitFor(title, work) {
  let close;
  dialog(title, (closer) => {
    close = closer;
    return html("progress");
  });
  try {
    return await work;
  } finally {
    close();
  }
}

export function toast(...content) {
  const line = fill(document.getElementById("toast"), content);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(line), TOAST_MS);
}
