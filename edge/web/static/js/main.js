// The menu, and the screen that the address names, as in "#/boards/12" or "#/boards?grade=A".
//
// A screen is a function of the address's last part and its query. It gives its `element`, and an `update` that is
// given the node's status several times a second.
import "/viewer/board-viewer.js";
import { fill, html } from "/viewer/dom.js";
import { read } from "./api.js";
import { startBanner } from "./banner.js";
import { toast } from "./dialogs.js";
import { node, startWatching, watchNode } from "./node.js";
import { icon } from "./parts.js";
import { alarmsScreen } from "./screens/alarms.js";
import { boardScreen } from "./screens/board.js";
import { cameraScreen } from "./screens/camera.js";
import { changesScreen } from "./screens/changes.js";
import { nowScreen } from "./screens/now.js";
import { ordersScreen } from "./screens/orders.js";
import { recipeScreen } from "./screens/recipe.js";
import { sawScreen } from "./screens/saw.js";
import { searchScreen } from "./screens/search.js";
import { redrawn, reloaded } from "./updates.js";

const SCREENS = new Map([
  ["saw", ["Saw", sawScreen]],
  ["now", ["Now", nowScreen]],
  ["boards", ["Boards", (number, query) => (/^\d+$/.test(number) ? boardScreen(number) : searchScreen(query))]],
  ["orders", ["Orders", ordersScreen]],
  ["recipe", ["Recipe", recipeScreen]],
  ["alarms", ["Alarms", alarmsScreen]],
  ["camera", ["Camera", cameraScreen]],
  ["changes", ["Changes", changesScreen]],
]);

const place = document.getElementById("screen");
let shown = { hash: null };

const showMenu = redrawn(document.getElementById("menu"), (names, current, alarms) =>
  names.map((name) =>
    html(
      "a",
      { href: `#/${name}`, "aria-current": name === current && "page" },
      icon(name),
      SCREENS.get(name)[0],
      name === "alarms" && alarms > 0 && html("b.count", {}, alarms),
    ),
  ),
);

const loadColours = reloaded(html("div"), async () => (node.colours = (await read("choices")).colours));

function update() {
  const { status } = node;
  if (!status) return;
  loadColours(status.recipe);
  const names = [...SCREENS.keys()].filter((name) => name !== "saw" || status.saw);
  if (shown.hash !== location.hash) {
    const [path, query] = location.hash.split("?");
    const [, asked, rest = ""] = path.split("/");
    const name = names.includes(asked) ? asked : names[0];
    shown = {
      hash: location.hash,
      name,
      ...SCREENS.get(name)[1](rest, Object.fromEntries(new URLSearchParams(query))),
    };
    node.quick = name === "saw";
    fill(place, shown.element).dataset.screen = name;
    scrollTo(0, 0);
    toast(); // Its Undo is not to lie over the buttons of another screen.
  }
  showMenu(names, shown.name, status.alarms.length);
  shown.update(status);
}

startBanner();
watchNode(update);
addEventListener("hashchange", update);
startWatching();
