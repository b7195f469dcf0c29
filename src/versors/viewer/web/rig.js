// A character's nodes, and their poses.

class Rig {
  /** The menu of joints lists the nodes called `menuNames`, which `fromMenu` finds in this rig. */
  constructor(data, channels, menuNames) {
    Object.assign(this, data, { channels });
    const { names } = data;
    this.fromMenu = menuNames.map((name, k) => (names[k] === name ? k : names.indexOf(name)));
    this.rest = {
      translation: rowsOf(data.translations, 3),
      rotation: rowsOf(data.rotations, 4).map((q) => Vector.normalize(q)),
      scale: rowsOf(data.scales, 3),
    };
    this.shears = rowsOf(data.shears, 3);
    this.meshes = data.meshes.map((mesh) => ({
      ...mesh,
      inverseBind: rowsOf(mesh.inverseBind, 12),
    }));
    this.order = parentsFirst(data.parents);

    /** For each node, the nearest joint above it, or -1. */
    this.parentJoints = new Int32Array(data.parents.length).fill(-1);
    const isJoint = new Set(data.joints);
    for (const node of this.order) {
      const parent = data.parents[node];
      if (parent >= 0)
        this.parentJoints[node] = isJoint.has(parent) ? parent : this.parentJoints[parent];
    }
  }

  /** `clip` is an index or null. `turns` maps the menu's nodes to extra local rotations. */
  pose(clip, time, turns) {
    const { translation, rotation, scale } = this.rest;
    const pose = {
      translation: [...translation],
      rotation: [...rotation],
      scale: [...scale],
      weights: [],
      shown: [],
    };
    for (const node of this.hiddenNodes) pose.shown[node] = [0];
    for (const index of this.clips[clip]?.channels ?? []) {
      const channel = this.channels[index];
      pose[channel.path][channel.node] = sampleChannel(channel, time);
    }
    for (const [menuNode, turn] of turns) {
      const node = this.fromMenu[menuNode];
      if (node >= 0) pose.rotation[node] = Quaternion.multiply(pose.rotation[node], turn);
    }
    // Left alone, a clip plays its baked keys, as it does in an engine.
    if (turns.size || this.clips[clip]?.baked === false) drive(this, pose);
    pose.world = this.toWorld(pose);
    pose.visible = [];
    for (const node of this.order) {
      pose.visible[node] = pose.shown[node]?.[0] !== 0 && pose.visible[this.parents[node]] !== false;
    }
    return pose;
  }

  toWorld({ translation, rotation, scale }) {
    const world = new Array(this.parents.length);
    for (const node of this.order) {
      const local = Matrix.fromParts(
        translation[node],
        rotation[node],
        scale[node],
        this.shears[node],
      );
      world[node] =
        this.parents[node] < 0 ? local : Matrix.compose(world[this.parents[node]], local);
    }
    return world;
  }
}

/** Depth first, so that a menu in this order reads as a tree. */
function parentsFirst(parents) {
  const children = Array.from({ length: parents.length + 1 }, () => []);
  for (let node = parents.length - 1; node >= 0; node--) children[parents[node] + 1].push(node);
  const order = [];
  for (const waiting = children[0]; waiting.length;) {
    const node = waiting.pop();
    order.push(node);
    for (const child of children[node + 1]) waiting.push(child);
  }
  return order;
}
