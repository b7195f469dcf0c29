// VRM's node constraints. This follows rig/rules/constraints.py.

function constrainedRotation(rig, pose, constraint) {
  const rest = rig.rest.rotation[constraint.node];
  const whole = Quaternion.multiply(rest, constraintTurn(rig, pose, constraint));
  return Quaternion.slerp(rest, whole, constraint.weight);
}

/** The turn from its rest that a constraint asks of its node, in that node's frame. */
function constraintTurn(rig, pose, { node, source, kind, axis }) {
  const { conjugate, multiply, IDENTITY } = Quaternion;
  const [rest, sourceRest] = [node, source].map((each) => rig.rest.rotation[each]);
  if (kind === "rotation") return multiply(conjugate(sourceRest), pose.rotation[source]);
  if (kind === "roll") {
    const inParent = multiply(pose.rotation[source], conjugate(sourceRest));
    const [w, ...axial] = multiply(conjugate(rest), multiply(inParent, rest));
    return Vector.normalize([w, ...Vector.scale(axis, Vector.dot(axis, axial))], IDENTITY);
  }
  const [world, parent] = [rig.toWorld(pose), rig.parents[node]];
  const target = Matrix.translation(
    parent < 0 ? world[source] : Matrix.seenFrom(world[parent], world[source]),
  );
  const offset = Vector.subtract(target, pose.translation[node]);
  const toward = Vector.normalize(Quaternion.rotate(conjugate(rest), offset), axis);
  const halfTurn = [0, axis[2], axis[0], axis[1]];
  return Vector.normalize([1 + Vector.dot(axis, toward), ...Vector.cross(axis, toward)], halfTurn);
}
