// Fingers and the mouse, as taps, drags and pinches. Points are in pixels from the element's top left corner.

const TAP_SLACK_PX = 10; // A glove is never still.

const middleOf = ([a, b]) => ({ x: (a.x + b.x) / 2, y: (a.y + b.y) / 2 });
const spanOf = ([a, b]) => Math.max(Math.hypot(a.x - b.x, a.y - b.y), 1);

export function watchGestures(element, { tap, drag, drop, pinch }) {
  const fingers = new Map();
  let start = null; // null from when a second finger lands, until all have left
  let moved = false;

  function pointOf(event) {
    const { left, top } = element.getBoundingClientRect();
    return { x: event.clientX - left, y: event.clientY - top };
  }

  element.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    element.setPointerCapture(event.pointerId);
    fingers.set(event.pointerId, pointOf(event));
    start = fingers.size === 1 ? pointOf(event) : null;
    moved = false;
  });

  element.addEventListener("pointermove", (event) => {
    if (!fingers.has(event.pointerId)) return;
    const before = [...fingers.values()];
    const point = pointOf(event);
    if (start && !moved && spanOf([start, point]) < TAP_SLACK_PX) return;
    moved = true;
    const after = [...fingers.set(event.pointerId, point).values()];
    if (start) drag(start, before[0], point);
    else if (after.length === 2) pinch?.(middleOf(before), middleOf(after), spanOf(after) / spanOf(before));
  });

  element.addEventListener("pointerup", (event) => {
    if (fingers.delete(event.pointerId) && start) (moved ? drop : tap)?.(pointOf(event));
  });
  element.addEventListener("pointercancel", (event) => fingers.delete(event.pointerId));

  if (!pinch) return;
  // Else Chromium takes a quick drag for an unseen scroll, and spends the next tap on stopping that.
  element.addEventListener("touchmove", (event) => event.preventDefault(), { passive: false });
  element.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      const point = pointOf(event);
      pinch(point, { x: point.x - event.deltaX, y: point.y }, Math.exp(-event.deltaY / 400));
    },
    { passive: false },
  );
}
