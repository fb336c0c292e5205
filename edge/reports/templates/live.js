// Asks the node for its state once a second. The node has escaped all HTML that is put in place here.
const POLL_MS = 1000;
const SAW_POLL_MS = 200;
const element = (id) => document.getElementById(id);
let cards = new Map();
let hasSaw = false;
let nextSerial = 0;
let held = false;

async function get(path) {
  const response = await fetch(path, { signal: AbortSignal.timeout(4000) });
  if (!response.ok) throw new Error(response.statusText);
  return response;
}

async function showBoards(paths) {
  const fresh = new Map();
  for (const path of paths) {
    const card = cards.get(path) ?? document.createRange().createContextualFragment(await (await get(path)).text()).firstElementChild;
    if (card) fresh.set(path, card);
  }
  // The list is left alone unless it changed, so that an enlarged board keeps its place.
  if (!held && fresh.size && String([...fresh.keys()]) !== String([...cards.keys()])) {
    element("boards").replaceChildren(...fresh.values());
    cards = fresh;
  }
}

// A person waits for these words before each cut, so they are asked for more often than the rest.
async function pollSaw() {
  try {
    if (hasSaw && !document.hidden) {
      const saw = await (await get("/saw")).json();
      if (saw.serial !== nextSerial) {
        const next = await (await get("/saw/next")).json();
        element("next").innerHTML = next.card;
        nextSerial = next.serial;
      }
      // The words and the picture are never those of two boards.
      element("steps").innerHTML = saw.serial === nextSerial ? saw.steps : "";
    }
    element("saw").hidden = !hasSaw;
  } catch {
    element("steps").innerHTML = "";
  }
  setTimeout(pollSaw, SAW_POLL_MS);
}

async function showCamera(faces) {
  const choice = element("face");
  if (choice.length !== faces.length) choice.replaceChildren(...faces.map((face) => new Option(face)));
  choice.hidden = faces.length < 2;
  const face = choice.value;
  element("picture").textContent = face ? await (await get(`/${face}/levels`)).text() : "No picture from the camera.";
  element("camera").hidden = !face;
  if (face) {
    element("whole").src = `/${face}/camera.jpg?${Date.now()}`;
    element("focus").src = `/${face}/focus.jpg?${Date.now()}`;
  }
}

async function poll() {
  if (!document.hidden) {
    try {
      const state = await (await get("/state")).json();
      document.title = `${state.name} · sawline`;
      element("status").innerHTML = state.status;
      hasSaw = state.saw;
      await showCamera(state.cameras);
      if (!held) await showBoards(state.boards);
      element("silent").hidden = true;
    } catch {
      element("silent").hidden = false;
    }
  }
  setTimeout(poll, POLL_MS);
}

element("hold").onclick = () => {
  held = !held;
  element("hold").textContent = held ? "Held: resume" : "Hold";
};
poll();
pollSaw();
