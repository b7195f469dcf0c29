// What is being shown, and the drawing of one frame of it.

const FRAMING_POSES = 7;
const CLOSE_UP = 0.3; // the side of the box around a finding's joint, as a share of the size

/** The top of the heat ramp: it covers the check's worst error, in round steps. */
function heatScale({ worst, tolerance }) {
  const steps = HEAT_RAMP.length - 1;
  const step = Math.max(worst / steps, tolerance, 1e-4);
  const digit = 10 ** Math.floor(Math.log10(step));
  return steps * digit * Math.ceil(step / digit - 1e-9);
}

class Viewer {
  clip = null;
  time = 0;
  joint = null;
  /** For each posed node of the reference: twist, bend and the bend's direction, in degrees. */
  edits = new Map();

  constructor(scene, images, canvas, overlayCanvas) {
    const gl = canvas.getContext("webgl2");
    if (!gl) throw new Error("it needs WebGL2, which this browser does not provide");
    const rigs = scene.rigs.map((data) => new Rig(data));
    const deformer = new Deformer(gl, scene.geometries);
    Object.assign(this, { scene, gl, canvases: [canvas, overlayCanvas] });
    this.reference = new Figure(deformer, rigs[0], "dqs");
    this.panes = scene.panes.map(({ rig, method }) => new Figure(deformer, rigs[rig], method));
    this.painter = new Painter(gl, scene.textures, images);
    this.overlay = new Overlay(overlayCanvas);
    this.camera = new Camera();

    this.comparable = this.reference.count > 0 && rigs.every((rig) => rig.comparable);
    this.hottest = heatScale(scene);
    this.showHeat = this.comparable && scene.panes.every(({ method }) => method === "lbs");
    this.showSkeleton = this.panes.some((figure) => !figure.count);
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
  showFinding({ clip, time, node }) {
    this.edits.clear();
    if (clip !== null) this.chooseClip(clip);
    this.time = time ?? this.time;
    this.showHeat = this.comparable;
    this.camera.frame(this.bounds);
    if (!this.reference.rig.joints.includes(node)) return;
    this.joint = node;
    this.deform();
    const centre = Matrix.translation(this.reference.pose.world[node]);
    const [low, high] = [-0.5, 0.5].map((side) =>
      centre.map((x) => x + side * CLOSE_UP * this.scene.size),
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

  deform(time = this.time, figures = [this.reference, ...this.panes]) {
    const [turns, poses] = [this.turns(), new Map()];
    for (const figure of figures) {
      if (!poses.has(figure.rig)) poses.set(figure.rig, figure.rig.pose(this.clip, time, turns));
      figure.deform(poses.get(figure.rig));
    }
  }

  /** The box that the figures stay in during the clip. */
  measureClip() {
    const [low, high] = [Infinity, -Infinity].map((x) => [x, x, x]);
    const figures = this.comparable ? this.panes.slice(0, 1) : this.panes;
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

  /** For each pane, its vertices' largest distance from the reference, as a share of the size. */
  largestErrors() {
    const wanted = this.reference.read();
    return this.panes.map((figure) => {
      const found = figure.read();
      let largest = 0;
      for (let k = 0; k < found.length; k += VERTEX_FLOATS) {
        let squared = 0;
        for (let axis = k; axis < k + 3; axis++) squared += (found[axis] - wanted[axis]) ** 2;
        largest = Math.max(largest, squared);
      }
      return Math.sqrt(largest) / (this.scene.size || 1);
    });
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
    const hottest = this.showHeat ? this.hottest * this.scene.size : 0;
    const paneWidth = Math.floor(gl.drawingBufferWidth / this.panes.length);
    this.panes.forEach((figure, k) => {
      gl.viewport(k * paneWidth, 0, paneWidth, gl.drawingBufferHeight);
      painter.drawFloor(lens, this.bounds);
      painter.drawFigure(lens, figure, this.reference, hottest);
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
