// Requests to the JSON interface, which docs/reference/json-interface.md describes.

const READ_MS = 8000;
const WRITE_MS = 180000; // A preview may inspect many pictures again.

/** Its message is for a person. `status` is 0 if no answer came. */
export class Refusal extends Error {
  constructor(message, status = 0) {
    super(message);
    this.status = status;
  }
}

export const setToken = (token) => localStorage.setItem("token", token);

async function ask(path, options, patienceMs, silence) {
  const token = localStorage.getItem("token");
  const headers = { ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) };
  let response, answer;
  try {
    response = await fetch(`/api/${path}`, {
      ...options,
      headers,
      cache: "no-store",
      signal: AbortSignal.timeout(patienceMs),
    });
    answer = await response.json();
  } catch {
    throw new Refusal(silence);
  }
  if (!response.ok) throw new Refusal(answer.error, response.status);
  return answer;
}

export function read(path, query = {}, patienceMs = READ_MS) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null && value !== ""));
  return ask(`${path}?${given}`, {}, patienceMs, "The node does not answer.");
}

/** With a `type`, the body is a file. */
export function write(method, path, body = {}, type = "") {
  const options = {
    method,
    headers: { "Content-Type": type || "application/json" },
    body: type ? body : JSON.stringify(body),
  };
  return ask(
    path,
    options,
    WRITE_MS,
    "The node did not answer. Look under Changes to see whether anything was changed.",
  );
}
