// Runs a rig's rules on a pose that no clip has baked, as `Character.drive` does.

/** Sets the constrained rotations, the helpers' local transforms and the corrective weights. */
function drive(rig, pose) {
  for (const constraint of rig.constraints) {
    pose.rotation[constraint.node] = constrainedRotation(rig, pose, constraint);
  }
  const { helpers, correctives } = rig;
  const world = [...helpers, correctives].some((rule) => rule?.version === 1) && rig.toWorld(pose);
  const rotationOf = ({ node }) => Quaternion.toXyzw(pose.rotation[node]);
  for (const rule of helpers) {
    let local;
    if (rule.version === 1) {
      local = fractionalTransform(rule, world[rig.parents[rule.node]], world[rule.source.node]);
    } else {
      local = helperTransform(rule, rotationOf(rule.source));
      local.rotation = Quaternion.fromXyzw(local.rotation);
    }
    for (const path in local) pose[path][rule.node] = local[path];
  }
  if (!correctives) return;
  const weights =
    correctives.version === 1
      ? cubicWeights(correctives, world)
      : correctiveWeights(correctives, rotationOf);
  for (const { node } of correctives.nodes) {
    const defaults = rig.meshes.find((mesh) => mesh.node === node)?.morphWeights ?? [];
    const own = (pose.weights[node] ?? defaults).slice(0, defaults.length - weights.length);
    pose.weights[node] = [...own, ...weights];
  }
}
