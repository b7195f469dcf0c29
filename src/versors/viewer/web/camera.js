// The one camera of both panes. It orbits a target, with y up.

const HALF_VIEW = Math.tan((15 * Math.PI) / 180);

class Camera {
  yaw = 0.4;
  pitch = 0.22;
  zoom = 1;
  /** Once the user has placed it, a change of clip leaves it alone. */
  moved = false;

  /** Show all of the box from `low` to `high`, whatever shape the panes take. */
  frame({ low, high }) {
    this.halfSize = Vector.scale(Vector.subtract(high, low), 0.5);
    this.target = Vector.lerp(low, high, 0.5);
    this.framedAxes = this.axes();
    this.zoom = 1;
    this.moved = false;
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

  distance(aspect) {
    let fitting = 0;
    for (let corner = 0; corner < 8; corner++) {
      const offset = this.halfSize.map((x, k) => ((corner >> k) & 1 ? x : -x));
      const [x, y, z] = this.framedAxes.map((axis) => Vector.dot(axis, offset));
      fitting = Math.max(fitting, z + Math.max((1.12 * x) / aspect, 1.18 * y) / HALF_VIEW);
    }
    return this.zoom * (fitting || 1);
  }

  /** Row-major matrices, and a function from a point to fractions of the pane, null if behind. */
  lens(aspect) {
    const distance = this.distance(aspect);
    const axes = this.axes();
    const eye = Vector.add(this.target, Vector.scale(axes[2], distance));
    const [near, far] = [distance / 50, distance * (4 + 8 / this.zoom)];
    const [fx, fy] = [1 / (HALF_VIEW * aspect), 1 / HALF_VIEW];
    return {
      view: [...axes.flatMap((axis) => [...axis, -Vector.dot(axis, eye)]), 0, 0, 0, 1],
      projection: [
        fx, 0, 0, 0,
        0, fy, 0, 0,
        0, 0, (near + far) / (near - far), (2 * near * far) / (near - far),
        0, 0, -1, 0,
      ],
      project(point) {
        const [x, y, z] = axes.map((axis) => Vector.dot(axis, Vector.subtract(point, eye)));
        return z > -near ? null : [0.5 - (0.5 * fx * x) / z, 0.5 + (0.5 * fy * y) / z];
      },
    };
  }

  /** `dx` and `dy` are in heights of the pane, here and in `pan`. */
  orbit(dx, dy) {
    this.yaw -= 4 * dx;
    this.pitch = clamp(this.pitch + 4 * dy, -1.55, 1.55);
    this.moved = true;
  }

  pan(dx, dy, aspect) {
    const [right, up] = this.axes();
    const height = 2 * HALF_VIEW * this.distance(aspect);
    this.target = this.target.map((x, k) => x + height * (dy * up[k] - dx * right[k]));
    this.moved = true;
  }

  dolly(factor) {
    this.zoom = clamp(this.zoom * factor, 0.01, 20);
    this.moved = true;
  }
}
