// The mouse and fingers on the picture: they move the camera, and choose a bone.

const CLICK_TRAVEL = 4; // pixels

function connectPointer(surface, viewer, changed) {
  const pointers = new Map();
  const pointOf = (event) => [event.offsetX, event.offsetY];
  let travelled = 0;
  surface.addEventListener("pointerdown", (event) => {
    surface.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, pointOf(event));
    travelled = 0;
  });
  surface.addEventListener("pointermove", (event) => {
    const { camera } = viewer;
    const [from, to] = [pointers.get(event.pointerId), pointOf(event)];
    if (!from) return;
    const other = [...pointers.values()].find((point) => point !== from);
    pointers.set(event.pointerId, to);
    travelled += Vector.length(Vector.subtract(to, from));
    const [dx, dy] = Vector.scale(Vector.subtract(to, from), 1 / surface.clientHeight);
    if (other) {
      const [before, after] = [from, to].map((p) => Vector.length(Vector.subtract(p, other)) + 1);
      camera.dolly(before / after);
      camera.pan(dx / 2, dy / 2);
    } else if (event.shiftKey || event.buttons & 6) camera.pan(dx, dy);
    else camera.orbit(dx, dy);
    changed();
  });
  surface.addEventListener("lostpointercapture", (event) => pointers.delete(event.pointerId));
  surface.addEventListener("contextmenu", (event) => event.preventDefault());
  surface.addEventListener("click", (event) => {
    if (travelled >= CLICK_TRAVEL) return;
    viewer.joint = viewer.overlay.pick(pointOf(event)) ?? viewer.joint;
    changed();
  });
  const zoom = (event) => {
    event.preventDefault();
    viewer.camera.dolly(Math.exp(event.deltaY * (event.deltaMode ? 0.04 : 0.0015)));
    changed();
  };
  surface.addEventListener("wheel", zoom, { passive: false });
}
