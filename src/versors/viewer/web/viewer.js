// What is being shown, and the drawing of one frame of it.

const FRAMING_POSES = 7;
const CLOSE_UP = 0.3; // the side of the box around a finding's joint, as a share of the size

/** The top of the heat ramp: it covers the check's worst error, in round steps. */
function heatScale({ results, panes }) {
  const steps = HEAT_RAMP.length - 1;
  const worst = Math.max(0, ...results[0].worst.map(({ error }) => error));
  const step = Math.max(worst / steps, panes[0].aim?.tolerance ?? 0, 1e-4);
  const digit = 10 ** Math.floor(Math.log10(step));
  return steps * digit * Math.ceil(step / digit - 1e-9);
}

class Viewer {
  clip = null;
  time = 0;
  joint = null;
  /** For each posed node of the menu: twist, bend and the bend's direction, in degrees. */
  edits = new Map();

  constructor(scene, images, canvas, overlayCanvas) {
    const gl = canvas.getContext("webgl2");
    if (!gl) throw new Error("it needs WebGL2, which this browser does not provide");
    const { names } = scene.rigs[scene.menuRig];
    const rigs = scene.rigs.map((data) => new Rig(data, scene.channels, names));
    const deformer = new Deformer(gl, scene.geometries);
    Object.assign(this, { scene, gl, canvases: [canvas, overlayCanvas] });
    this.menuRig = rigs[scene.menuRig];
    const references = [];
    this.panes = scene.panes.map(({ rig, method, aim }) => {
      if (aim) references[aim.rig] ??= new Figure(deformer, rigs[aim.rig], aim.look);
      return new Pane(new Figure(deformer, rigs[rig], method), aim && references[aim.rig], aim);
    });
    this.figures = [...references.flat(), ...this.panes.map(({ figure }) => figure)];
    this.painter = new Painter(gl, scene.textures, images);
    this.overlay = new Overlay(overlayCanvas);
    this.camera = new Camera();

    this.measures = this.panes.some((pane) => pane.reference);
    this.hottest = heatScale(scene);
    this.showHeat = this.measures && scene.subjects > 1;
    this.showSkeleton = this.panes.some(({ figure }) => !figure.count);
    this.chooseClip(scene.clips.length ? 0 : null);
    const [width, height, depth] = this.camera.halfSize;
    if (depth > Math.max(1.5 * width, height)) this.camera.yaw = 1.05; // a quadruped looks best from the side
    this.camera.frame(this.bounds);
  }

  get span() {
    return this.scene.clips[this.clip] ?? { start: 0, end: 0 };
  }

  get aspect() {
    const { clientWidth, clientHeight } = this.canvases[0];
    return clientWidth / this.panes.length / clientHeight || 1;
  }

  chooseClip(clip) {
    this.clip = clip;
    this.time = this.span.start;
    this.bounds = this.measureClip();
    if (!this.camera.moved) this.camera.frame(this.bounds);
  }

  /** Go to the frame where a finding is worst, and look at its joint. */
  showFinding({ pane, clip, time, node }) {
    this.edits.clear();
    if (clip !== null) this.chooseClip(clip);
    this.time = time ?? this.time;
    this.showHeat = this.measures;
    this.camera.frame(this.bounds);
    const { figure, aim } = this.panes[pane];
    if (!aim || !figure.rig.joints.includes(node)) return;
    if (figure.rig.fromMenu.includes(node)) this.joint = figure.rig.fromMenu.indexOf(node);
    this.deform();
    const centre = Matrix.translation(figure.pose.world[node]);
    const [low, high] = [-0.5, 0.5].map((side) =>
      centre.map((x) => x + side * CLOSE_UP * aim.size),
    );
    this.camera.frame({ low, high });
  }

  turns() {
    const turns = new Map();
    for (const [node, edit] of this.edits) {
      const [twist, bend, direction] = Vector.scale(
        [edit.twist, edit.bend, edit.direction],
        Math.PI / 180,
      );
      const axis = rowOf(this.scene.twistAxes, node, 3);
      const across = Vector.normalize(
        Vector.cross(axis, Math.abs(axis[2]) < 0.8 ? [0, 0, 1] : [0, 1, 0]),
      );
      const hinge = Quaternion.rotate(Quaternion.about(axis, direction), across);
      if (twist || bend) {
        turns.set(
          node,
          Quaternion.multiply(Quaternion.about(hinge, bend), Quaternion.about(axis, twist)),
        );
      }
    }
    return turns;
  }

  deform(time = this.time, figures = this.figures) {
    const [turns, poses] = [this.turns(), new Map()];
    for (const figure of figures) {
      if (!poses.has(figure.rig)) poses.set(figure.rig, figure.rig.pose(this.clip, time, turns));
      figure.deform(poses.get(figure.rig));
    }
  }

  /** The box that the figures stay in during the clip. */
  measureClip() {
    const [low, high] = [Infinity, -Infinity].map((x) => [x, x, x]);
    const figures = this.panes.map(({ figure }) => figure);
    const { start, end } = this.span;
    for (let step = 0; step < (end > start ? FRAMING_POSES : 1); step++) {
      this.deform(start + ((end - start) * step) / (FRAMING_POSES - 1), figures);
      for (const figure of figures) {
        const [points, stride] = figure.count
          ? [figure.read(), VERTEX_FLOATS]
          : [figure.rig.joints.flatMap((node) => Matrix.translation(figure.pose.world[node])), 3];
        for (let k = 0; k < points.length; k += stride) {
          for (let axis = 0; axis < 3; axis++) {
            if (points[k + axis] < low[axis]) low[axis] = points[k + axis];
            if (points[k + axis] > high[axis]) high[axis] = points[k + axis];
          }
        }
      }
    }
    return [...low, ...high].every(Number.isFinite)
      ? { low, high }
      : { low: [-1, 0, -1], high: [1, 2, 1] };
  }

  draw() {
    const { gl, painter, overlay } = this;
    const { clientWidth, clientHeight } = this.canvases[0];
    const ratio = Math.min(devicePixelRatio, 2);
    const [width, height] = [clientWidth, clientHeight].map((x) =>
      Math.max(2, Math.round(x * ratio)),
    );
    for (const canvas of this.canvases) {
      if (canvas.width !== width || canvas.height !== height)
        Object.assign(canvas, { width, height });
    }
    this.deform();
    painter.clear();
    overlay.clear(ratio);
    const lens = this.camera.lens(this.aspect);
    const paneWidth = Math.floor(gl.drawingBufferWidth / this.panes.length);
    this.panes.forEach((pane, k) => {
      const { figure, reference, aim } = pane;
      const hottest = this.showHeat && pane.isMeasured(this.clip) ? this.hottest * aim.size : 0;
      gl.viewport(k * paneWidth, 0, paneWidth, gl.drawingBufferHeight);
      painter.drawFloor(lens, this.bounds);
      painter.drawFigure(lens, figure, reference, hottest);
      if (this.showSkeleton) {
        const width = clientWidth / this.panes.length;
        overlay.drawSkeleton(
          figure,
          lens,
          { left: k * width, width, height: clientHeight },
          this.joint,
        );
      }
    });
  }
}
