// Turns a mouse, fingers or keys into calls of a view's drag(dx, dy, slides), zoom(factor, x, y) and click(x, y).

const LEAST_DRAG = 4;
const ARROWS = { ArrowLeft: [30, 0], ArrowRight: [-30, 0], ArrowUp: [0, 30], ArrowDown: [0, -30] };
const ZOOM_KEYS = { "+": 1.2, "=": 1.2, "-": 1 / 1.2 };

function listen(element, view) {
  const pointers = new Map();
  let travelled = 0;
  element.addEventListener("pointerdown", (event) => {
    travelled = pointers.size ? Infinity : 0;
    pointers.set(event.pointerId, [event.clientX, event.clientY]);
    element.setPointerCapture(event.pointerId);
  });
  element.addEventListener("pointermove", (event) => {
    if (!pointers.has(event.pointerId)) return;
    const [x, y] = pointers.get(event.pointerId);
    const [dx, dy] = [event.clientX - x, event.clientY - y];
    const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
    pointers.set(event.pointerId, [event.clientX, event.clientY]);
    travelled += Math.hypot(dx, dy);
    if (other) {
      const apart = (px, py) => Math.hypot(px - other[0], py - other[1]) || 1;
      view.zoom(apart(event.clientX, event.clientY) / apart(x, y), (x + other[0]) / 2, (y + other[1]) / 2);
      view.drag(dx / 2, dy / 2, true);
    } else if (travelled > LEAST_DRAG) {
      view.drag(dx, dy, event.shiftKey || event.buttons > 1);
    }
  });
  element.addEventListener("pointerup", (event) => {
    if (pointers.delete(event.pointerId) && travelled <= LEAST_DRAG) view.click(event.clientX, event.clientY);
  });
  element.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
  element.addEventListener("contextmenu", (event) => event.preventDefault());
  element.addEventListener(
    "wheel",
    (event) => {
      // In a chat, the wheel scrolls the conversation until the view has been clicked.
      if (window.parent !== window && document.activeElement !== element) return;
      event.preventDefault();
      view.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.04 : 0.0015)), event.clientX, event.clientY);
    },
    { passive: false },
  );
  element.addEventListener("keydown", (event) => {
    const { x, y, width, height } = element.getBoundingClientRect();
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in ARROWS) view.drag(...ARROWS[event.key], event.shiftKey);
    else if (event.key in ZOOM_KEYS) view.zoom(ZOOM_KEYS[event.key], x + width / 2, y + height / 2);
    else return;
    event.preventDefault();
  });
}
