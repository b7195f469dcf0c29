// The keys. They work wherever the focus is, except those that a focused control needs.

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const KEY_STEP = 0.05; // heights of the pane
const ZOOM_STEP = 1.2;

function connectKeyboard(controls) {
  const { viewer } = controls;
  const step = (count) => {
    controls.playing = false;
    viewer.stepFrames(count);
  };
  const actions = {
    " ": ({ repeat }) => repeat || (controls.playing = !controls.playing),
    ",": () => step(-1),
    ".": () => step(1),
    "+": () => viewer.camera.dolly(1 / ZOOM_STEP),
    "=": () => viewer.camera.dolly(1 / ZOOM_STEP),
    "-": () => viewer.camera.dolly(ZOOM_STEP),
    x: () => viewer.flip(),
    escape: () => (viewer.alone = null),
    w: () => (viewer.showWireframe = !viewer.showWireframe),
    f: () => viewer.fitView(),
  };

  function actionOf({ key, target, shiftKey }) {
    // Space plays, so Enter takes over its work on a checkbox.
    if (key === "Enter" && target.type === "checkbox") return () => target.click();
    if (key in ARROWS) {
      const [x, y] = ARROWS[key];
      if (target.id === "time") return () => step(x - y);
      if (target.matches("select, [type=range]")) return null;
      return () => viewer.camera[shiftKey ? "pan" : "orbit"](KEY_STEP * x, KEY_STEP * y);
    }
    const spellsAnOption = target.matches("select") && /^[a-z]$/i.test(key);
    return spellsAnOption ? null : actions[key.toLowerCase()];
  }

  document.addEventListener("keydown", (event) => {
    const action = !(event.ctrlKey || event.metaKey || event.altKey) && actionOf(event);
    if (!action) return;
    event.preventDefault();
    action(event);
    controls.requestDraw();
  });
  // Some browsers press the focused button when Space comes up.
  document.addEventListener("keyup", (event) => event.key === " " && event.preventDefault());
}
