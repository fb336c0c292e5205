// What is known of the node now. Contact counts as lost by the clock, so it does not wait for a request to fail.
import { read } from "./api.js";

const POLL_MS = 700;
const QUICK_POLL_MS = 200;
const LOST_AFTER_S = 3;
const TICK_MS = 200;

const listeners = new Set();
let askedAtMs = -Infinity; // of the request that `status` answers
let polling = false;
let polledAtMs = 0;

export const node = {
  status: null,
  colours: { grades: {}, kinds: {} },
  /** Set while a person waits for each word, as at a pusher. */
  quick: false,

  /** The wall clock is used because it goes on while a tablet sleeps. A step either way makes the status old. */
  get ageS() {
    return this.status ? this.status.age_s + Math.abs(Date.now() - askedAtMs) / 1000 : Infinity;
  },

  get lost() {
    return document.hidden || this.ageS >= LOST_AFTER_S;
  },

  /** By the node's clock, which the journal uses. */
  get nowS() {
    return this.status.time_s + this.ageS - this.status.age_s;
  },
};

/** The listener is called several times a second. */
export const watchNode = (listener) => listeners.add(listener);

function tell() {
  for (const listener of listeners) listener();
}

export async function refreshStatus() {
  const atMs = Date.now();
  const status = await read("status", {}, LOST_AFTER_S * 1000);
  // An answer to an earlier request may come after this one's, and is then left out.
  if (atMs >= askedAtMs || askedAtMs > Date.now()) [node.status, askedAtMs] = [status, atMs];
  tell();
}

async function tick() {
  tell();
  const due = Math.abs(Date.now() - polledAtMs) >= (node.quick ? QUICK_POLL_MS : POLL_MS) - TICK_MS / 2;
  if (polling || document.hidden || !due) return;
  [polling, polledAtMs] = [true, Date.now()];
  await refreshStatus().catch(() => {}); // The status grows old, and that is shown.
  polling = false;
}

export function startWatching() {
  setInterval(tick, TICK_MS);
  document.addEventListener("visibilitychange", tick);
  tick();
}
