// The mouse, fingers and keys on the canvas.

// A pointer that has moved less than this has clicked.
const CLICK_SLACK = 5;

/** Let gestures move the view. `actions` has `moved()`, `picked(x, y)`, `opened()` and `zoomBy(factor)`. */
function followGestures(canvas, view, actions) {
  const pointers = new Map();
  let travelled = 0;
  const placeOf = event => {
    const frame = canvas.getBoundingClientRect();
    return { x: event.clientX - frame.left, y: event.clientY - frame.top };
  };

  canvas.addEventListener("pointerdown", event => {
    if (event.button) return;
    travelled = pointers.size ? Infinity : 0;
    pointers.set(event.pointerId, placeOf(event));
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", event => {
    const before = pointers.get(event.pointerId), now = placeOf(event);
    if (!before) return;
    const other = [...pointers.values()].find(place => place !== before);
    if (other) {
      const spread = place => Math.max(CLICK_SLACK, Math.hypot(place.x - other.x, place.y - other.y));
      view.zoomTo(view.zoom * spread(now) / spread(before), (before.y + other.y) / 2);
    }
    view.panBy((now.x - before.x) / pointers.size, (now.y - before.y) / pointers.size);
    travelled += Math.hypot(now.x - before.x, now.y - before.y);
    pointers.set(event.pointerId, now);
    actions.moved();
  });
  canvas.addEventListener("pointerup", event => {
    const { x, y } = placeOf(event);
    if (pointers.delete(event.pointerId) && travelled < CLICK_SLACK) actions.picked(x, y);
  });
  canvas.addEventListener("pointercancel", event => pointers.delete(event.pointerId));
  canvas.addEventListener("dblclick", actions.opened);

  canvas.addEventListener("wheel", event => {
    const unit = [1, LABELLED_ROW, view.treeHeight][event.deltaMode], { top, left } = view;
    // A pinch on a touchpad arrives as the wheel with Ctrl.
    if (event.ctrlKey || event.metaKey) {
      view.zoomTo(view.zoom * 2 ** clamp(-event.deltaY * unit / 60, -0.7, 0.7), placeOf(event).y);
    } else {
      view.panBy(-event.deltaX * unit, -event.deltaY * unit);
      // At the tree's end, the page scrolls on.
      if (view.top === top && view.left === left) return;
    }
    event.preventDefault();
    actions.moved();
  }, { passive: false });

  const step = 3 * LABELLED_ROW;
  const keys = {
    ArrowUp: () => view.panBy(0, step),
    ArrowDown: () => view.panBy(0, -step),
    ArrowLeft: () => view.panBy(step, 0),
    ArrowRight: () => view.panBy(-step, 0),
    PageUp: () => view.panBy(0, view.treeHeight),
    PageDown: () => view.panBy(0, -view.treeHeight),
    "+": () => actions.zoomBy(2),
    "=": () => actions.zoomBy(2),
    "-": () => actions.zoomBy(0.5),
    "0": () => view.set({ zoom: 1, stretch: 1 }),
  };
  canvas.addEventListener("keydown", event => {
    if (event.ctrlKey || event.metaKey || event.altKey || !keys[event.key]) return;
    keys[event.key]();
    event.preventDefault();
    actions.moved();
  });
}
