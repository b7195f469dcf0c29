// The one camera of all panes. It orbits what each pane frames, with y up.

const HALF_VIEW = Math.tan((15 * Math.PI) / 180);
const CAPTION_HEIGHT = 64; // pixels at the top of a pane, which the framing leaves free
const [USUAL_YAW, USUAL_PITCH] = [0.4, 0.22];

class Camera {
  constructor(yaw = USUAL_YAW, pitch = USUAL_PITCH) {
    Object.assign(this, { yaw, pitch });
    this.fit();
  }

  /** Show all of the framed box from the present direction, whatever shape the panes take. */
  fit() {
    this.fittedAxes = this.axes();
    this.zoom = 1;
    /** In heights of the fitted view, so that it suits characters of any size. */
    this.panned = [0, 0, 0];
  }

  axes() {
    const { yaw, pitch } = this;
    const back = [
      Math.sin(yaw) * Math.cos(pitch),
      Math.sin(pitch),
      Math.cos(yaw) * Math.cos(pitch),
    ];
    const right = [Math.cos(yaw), 0, -Math.sin(yaw)];
    return [right, Vector.cross(back, right), back];
  }

  /** From how far a box, or a ball of `radius`, just fills a pane. */
  fittingDistance({ halfSize, radius }, aspect) {
    if (radius) return radius / (HALF_VIEW * Math.min(aspect, 1));
    let fitting = 0;
    for (let corner = 0; corner < 8; corner++) {
      const offset = halfSize.map((x, k) => ((corner >> k) & 1 ? x : -x));
      const [x, y, z] = this.fittedAxes.map((axis) => Vector.dot(axis, offset));
      const across = 1.05 * Math.max(Math.abs(x) / aspect, Math.abs(y));
      fitting = Math.max(fitting, z + across / HALF_VIEW);
    }
    return fitting || 1;
  }

  /** Row-major matrices, and a function from a point to fractions of the pane, null if behind. */
  lens(framed, { width, height, top = Math.min(CAPTION_HEIGHT, height / 6) }) {
    const aspect = width / (height - top) || 1;
    const drop = top / height || 0;
    const fitting = this.fittingDistance(framed, aspect);
    const distance = this.zoom * fitting;
    const axes = this.axes();
    const target = Vector.add(framed.centre, Vector.scale(this.panned, 2 * HALF_VIEW * fitting));
    const eye = Vector.add(target, Vector.scale(axes[2], distance));
    const [near, far] = [distance / 50, 4 * distance + 16 * fitting];
    const [fx, fy] = [1 / (HALF_VIEW * aspect), (1 - drop) / HALF_VIEW];
    return {
      view: [...axes.flatMap((axis) => [...axis, -Vector.dot(axis, eye)]), 0, 0, 0, 1],
      projection: [
        fx, 0, 0, 0,
        0, fy, drop, 0,
        0, 0, (near + far) / (near - far), (2 * near * far) / (near - far),
        0, 0, -1, 0,
      ],
      project(point) {
        const [x, y, z] = axes.map((axis) => Vector.dot(axis, Vector.subtract(point, eye)));
        return z > -near ? null : [0.5 - (0.5 * fx * x) / z, 0.5 * (1 + drop + (fy * y) / z)];
      },
    };
  }

  /** `dx` and `dy` are in heights of the pane, here and in `pan`. */
  orbit(dx, dy) {
    this.yaw -= 4 * dx;
    this.pitch = clamp(this.pitch + 4 * dy, -1.55, 1.55);
  }

  pan(dx, dy) {
    const [right, up] = this.axes();
    this.panned = this.panned.map((x, k) => x + this.zoom * (dy * up[k] - dx * right[k]));
  }

  dolly(factor) {
    this.zoom = clamp(this.zoom * factor, 0.01, 20);
  }
}
