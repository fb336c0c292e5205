// Aiming and focusing a camera. The figure stays beside the picture, with its best so far and its recent course.
import { capital, figure, fill, html, svg } from "/viewer/dom.js";
import { read } from "../api.js";
import { node } from "../node.js";
import { button, durationText, empty, soft } from "../parts.js";
import { redrawn, reloaded } from "../updates.js";

const PACE_MS = 250;
const READINGS_DRAWN = 80;
const OLD_AFTER_MS = 3000;

/** Loaded before it is shown, so that the view does not flicker. */
async function loaded(src, alt) {
  const picture = html("img", { src: `${src}?${Date.now()}`, alt });
  return picture.decode().then(
    () => picture,
    () => null,
  );
}

function course(readings, best) {
  const points = readings.map(
    (sharpness, index) => `${READINGS_DRAWN - readings.length + index},${100 - (100 * sharpness) / (best || 1)}`,
  );
  const attributes = {
    class: "course",
    viewBox: `0 -6 ${READINGS_DRAWN} 112`,
    preserveAspectRatio: "none",
    "aria-hidden": "true",
  };
  return svg(
    "svg",
    attributes,
    svg("path", { class: "best", d: `M0 0H${READINGS_DRAWN}` }),
    svg("polyline", { points: points.join(" ") }),
  );
}

export function cameraScreen(asked) {
  const { cameras } = node.status;
  const face = cameras.includes(asked) ? asked : cameras[0];
  if (!face) return { element: empty("This node has no camera."), update() {} };
  const [whole, middle, warning, meter] = [html("div.aim"), html("div.middle"), html("div"), html("div")];
  const pictures = html(
    "div.pictures",
    { onclick: () => pictures.classList.toggle("aiming") },
    html("figure", {}, whole, html("figcaption.soft", {}, "The whole view. Aim the cross at the middle of the belt.")),
    html("figure", {}, middle, html("figcaption.soft", {}, "Its middle. Tap to enlarge the other picture.")),
  );
  let [readings, best, latest, latestAtMs] = [[], 0, null, 0];

  const showWarning = redrawn(warning, (text) => text && html("p.problem", {}, text));
  const showMeter = redrawn(meter, (reading) => [
    html(
      "div.sharpness",
      { role: "group", "aria-label": "Sharpness" },
      soft("Sharpness"),
      html("b", {}, reading ? figure(reading.sharpness, 1) : "–"),
      soft(best > 0 && `best ${figure(best, 1)}`),
    ),
    course(readings, best),
    html(
      "p",
      {},
      reading
        ? `Brightness ${figure(reading.brightness)} of 255, and ${figure(reading.clipped_percent)}% clipped`
        : "No reading",
    ),
  ]);
  const load = reloaded(
    warning,
    async () => {
      const path = `cameras/${face}`;
      const reading = await read(path);
      if (reading.age_s != null) {
        const [view, focus] = await Promise.all([
          loaded(`/api/${path}/view.jpg`, "The camera's view"),
          loaded(`/api/${path}/focus.jpg`, "Its middle"),
        ]);
        if (!view || !focus) return;
        fill(whole, view);
        fill(middle, focus);
      }
      if (reading.live)
        [readings, best] = [[...readings, reading.sharpness].slice(-READINGS_DRAWN), Math.max(best, reading.sharpness)];
      [latest, latestAtMs] = [reading, Date.now()];
    },
    PACE_MS,
  );

  const tabs =
    cameras.length > 1 &&
    html(
      "div.actions",
      {},
      cameras.map((name) =>
        html("a.button", { href: `#/camera/${name}`, "aria-current": name === face && "true" }, capital(name)),
      ),
    );
  const aid = html(
    "section.panel",
    {},
    meter,
    html(
      "p.soft",
      {},
      "Lay a board still under the camera. Turn the lens past the highest figure, and then back to it.",
    ),
    button("Forget the best", () => ([readings, best] = [[], 0]), ".wide"),
  );
  return {
    element: [tabs, warning, html("div.camera", {}, html("section.panel", {}, pictures), aid)],
    update() {
      if (!document.hidden) load(Date.now());
      const sinceMs = Math.abs(Date.now() - latestAtMs);
      const live = latest?.live && sinceMs < OLD_AFTER_MS;
      pictures.classList.toggle("old", !live);
      showMeter(live && latest, readings);
      if (!latest || live) showWarning("");
      else if (latest.age_s == null) showWarning("This camera has given no picture.");
      else showWarning(`This picture is ${durationText(latest.age_s + sinceMs / 1000)} old. No new one is coming.`);
    },
  };
}
