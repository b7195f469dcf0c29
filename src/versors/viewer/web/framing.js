// What the camera frames in a pane: a box around the character, which follows it if it travels.

const [SKELETON_SAMPLES, MESH_SAMPLES] = [40, 6];
const FAR_TRAVEL = 0.4; // of the character's size

function evenTimes(start, end, count) {
  return Array.from({ length: count }, (_, k) => start + ((end - start) * k) / (count - 1));
}

/** How far a node ranges along each axis. */
function travelOf(poses, node) {
  return new Box().add(poses.flatMap((pose) => placeOf(pose, node))).size;
}

/** Figures that are versions of one character share a framing, so that they line up. */
class Framing {
  /** `poseAt(rig, time)` poses a rig. The box holds the figures at `time` and through the span. */
  constructor(figures, poseAt, { start, end }, time) {
    const spread = (count) => (end > start ? evenTimes(start, end, count) : []);
    const rigs = [...new Set(figures.map(({ rig }) => rig))];
    const paths = rigs.map((rig) => [time, ...spread(SKELETON_SAMPLES)].map((t) => poseAt(rig, t)));

    /** For each axis, whether the camera follows the character along it. */
    this.follows = [false, false, false];
    rigs.forEach((rig, k) => {
      const [x, y, z] = travelOf(paths[k], rig.trunk);
      const far = FAR_TRAVEL * rig.size || Infinity; // a lone point would seem to stand still
      if (Math.hypot(x, z) > far) this.follows[0] = this.follows[2] = true;
      if (y > 1.5 * far) this.follows[1] = true;
    });

    this.box = new Box();
    const swept = new Box();
    const include = (rig, pose, points, stride) => {
      this.box.add(points, stride, this.origin(rig, pose));
      swept.add(points, stride);
    };
    rigs.forEach((rig, k) => {
      // A root that stays behind at the origin is no part of a body that walks away.
      const travel = (node) => Vector.length(travelOf(paths[k], node));
      const least = this.follows.includes(true) ? 0.1 * travel(rig.trunk) : 0;
      const joints = rig.bodyJoints.filter((node) => travel(node) >= least);
      for (const pose of paths[k]) {
        include(rig, pose, joints.flatMap((node) => placeOf(pose, node)), 3);
      }
      const figure = figures.find((each) => each.rig === rig);
      for (const t of figure.count ? [...spread(MESH_SAMPLES), time] : []) {
        figure.deform(poseAt(rig, t));
        include(rig, figure.pose, figure.read(), VERTEX_FLOATS);
      }
    });
    this.floor = swept.isEmpty ? 0 : swept.low[1];
  }

  origin(rig, pose) {
    return placeOf(pose, rig.trunk).map((x, axis) => (this.follows[axis] ? x : 0));
  }

  /** The box, for a figure in its present pose. */
  around({ rig, pose }) {
    return {
      centre: Vector.add(this.origin(rig, pose), this.box.centre),
      halfSize: Vector.scale(this.box.size, 0.5),
    };
  }
}
