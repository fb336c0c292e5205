// A part of the page is made again only when its facts change. Else a button could go from under a finger.
import { fill, html } from "/viewer/dom.js";
import { Refusal } from "./api.js";

const RETRY_MS = 2000;

/** Gives a function that takes plain facts, and fills `element` from them if they are new. */
export function redrawn(element, draw) {
  let shown;
  return (...facts) => {
    const key = JSON.stringify(facts);
    if (key !== shown) fill(element, draw(...facts));
    shown = key;
  };
}

/**
 * The same for a `load` that asks the node, one at a time and at most once in `paceMs`.
 * While it fails, `element` says why, and what it showed before is marked as old.
 */
export function reloaded(element, load, paceMs = 0) {
  const problem = html("p.problem");
  let loaded,
    busy = false,
    restUntilMs = 0;
  return async (...facts) => {
    const key = JSON.stringify(facts);
    if (busy || key === loaded || performance.now() < restUntilMs) return;
    busy = true;
    try {
      await load(...facts);
      loaded = key;
      problem.remove();
      restUntilMs = performance.now() + paceMs;
    } catch (error) {
      restUntilMs = performance.now() + RETRY_MS;
      if (!(error instanceof Refusal)) throw error;
      if (error.status === 400 || error.status === 404) loaded = key; // Asking again would not help.
      element.prepend(fill(problem, error.message));
    } finally {
      busy = false;
    }
  };
}
