// Constraints, helper bones and corrective weights for poses that no clip has baked. This follows
// rig/constraints.py, rig/helpers.py and rig/correctives.py.

/** Set the constrained rotations, the helpers' local transforms and the corrective weights of `pose`. */
function drive(rig, pose) {
  for (const constraint of rig.constraints) {
    const rest = rig.rest.rotation[constraint.node];
    const whole = Quaternion.multiply(rest, constraintTurn(rig, pose, constraint));
    pose.rotation[constraint.node] = Quaternion.slerp(rest, whole, constraint.weight);
  }
  if (!rig.helpers.length && !rig.correctives) return;
  const world = rig.toWorld(pose);
  for (const helper of rig.helpers) {
    const { node, bind } = helper;
    const [translation, rotation, scale] = helperShare(helper, helperMotion(helper, world));
    const frame = Quaternion.fromMatrix(Matrix.linear(bind));
    pose.translation[node] = Vector.add(
      Quaternion.rotate(frame, translation),
      Matrix.translation(bind),
    );
    pose.rotation[node] = Quaternion.multiply(frame, rotation);
    pose.scale[node] = scale;
  }
  if (!rig.correctives) return;
  const weights = correctiveWeights(rig.correctives, world);
  for (const [node, first] of rig.correctives.firstTargets) {
    const own = pose.weights[node] ?? rig.meshes.find((mesh) => mesh.node === node).morphWeights;
    pose.weights[node] = [...own.slice(0, first), ...weights];
  }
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
  const target = Matrix.translation(parent < 0 ? world[source] : seenFrom(world, parent, source));
  const offset = Vector.subtract(target, pose.translation[node]);
  const toward = Vector.normalize(Quaternion.rotate(conjugate(rest), offset), axis);
  const halfTurn = [0, axis[2], axis[0], axis[1]];
  return Vector.normalize([1 + Vector.dot(axis, toward), ...Vector.cross(axis, toward)], halfTurn);
}

function seenFrom(world, parent, source) {
  const inverse = Matrix.inverse(world[parent]);
  return inverse ? Matrix.compose(inverse, world[source]) : Matrix.IDENTITY;
}

/** With w at zero or above; the identity for a transform that mirrors or flattens. */
function turnOf(affine) {
  const linear = Matrix.linear(affine);
  const turn =
    Matrix.determinant(linear) > 0 && Matrix.nearestRotation(linear, 32 * Number.EPSILON);
  return turn ? Quaternion.shortWay(turn) : Quaternion.IDENTITY;
}

function helperMotion({ parent, source, bind, offset }, world) {
  const seen = Matrix.compose(seenFrom(world, parent, source), offset);
  const moved = Matrix.compose(Matrix.inverse(bind), seen);
  const turn = turnOf(moved);
  const [axes, linear] = [Quaternion.toMatrix(turn), Matrix.linear(moved)];
  const stretch = [0, 1, 2].map((c) =>
    [0, 3, 6].reduce((sum, r) => sum + axes[r + c] * linear[r + c], 0),
  );
  return [Matrix.translation(moved), turn, stretch];
}

function helperShare({ kind, fraction, swell }, [shift, turn, stretch]) {
  if (kind !== "blend") {
    const twist = Vector.normalize([turn[0], 0, turn[2], 0], Quaternion.IDENTITY);
    turn = kind === "twist" ? twist : Quaternion.multiply(turn, Quaternion.conjugate(twist));
  }
  const axial = turn.slice(1);
  const across = axial.map((x) => Vector.dot(axial, axial) - x * x);
  const scale = stretch.map((x, k) => (1 + fraction * (x - 1)) * (1 + swell * across[k]));
  return [...partOfScrew(shift, turn, fraction), scale];
}

/** The translation and rotation that lie `fraction` of the way along a rigid motion's screw. */
function partOfScrew(shift, turn, fraction) {
  const sine = Vector.length(turn.slice(1));
  if (sine < 1e-12) return [Vector.scale(shift, fraction), Quaternion.IDENTITY];
  const axis = Vector.scale(turn.slice(1), 1 / sine);
  const half = Math.atan2(sine, turn[0]);
  const along = Vector.scale(axis, Vector.dot(shift, axis));
  const chord = Quaternion.rotate(
    Quaternion.about(axis, (fraction - 1) * half),
    Vector.subtract(shift, along),
  );
  return [
    Vector.add(
      Vector.scale(along, fraction),
      Vector.scale(chord, Math.sin(fraction * half) / sine),
    ),
    Quaternion.about(axis, 2 * fraction * half),
  ];
}

function correctiveWeights({ pairs, binds, terms, gains, count }, world) {
  const weights = new Array(count).fill(0);
  let gain = 0;
  pairs.forEach(([parent, source], driver) => {
    const undo = Quaternion.conjugate(Vector.normalize(rowOf(binds, driver, 4)));
    const turn = Quaternion.shortWay(
      Quaternion.multiply(undo, turnOf(seenFrom(world, parent, source))),
    );
    for (const axes of terms) {
      const term = axes.reduce((product, axis) => product * turn[1 + axis], 1);
      for (let k = 0; k < count; k++) weights[k] += term * gains[gain++];
    }
  });
  return weights;
}
