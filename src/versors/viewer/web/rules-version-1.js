// The rules of version 1, which read world transforms. This follows rig/rules/fractional.py and
// rig/rules/cubic.py.

const CUBIC_TERMS = "x y z xx xy xz yy yz zz xxx xxy xxz xyy xyz xzz yyy yyz yzz zzz"
  .split(" ")
  .map((term) => [...term].map((axis) => "wxyz".indexOf(axis)));

/** A helper's local transform, given the world transforms of its parent and its source. */
function fractionalTransform(rule, parent, source) {
  const [bind, offset] = [rule.bind, rule.offset].map(Matrix.fromColumns);
  const seen = Matrix.compose(Matrix.seenFrom(parent, source), offset);
  const [shift, turn, scale] = helperShare(rule, splitMotion(Matrix.seenFrom(bind, seen)));
  const frame = Quaternion.fromMatrix(Matrix.linear(bind));
  return {
    translation: Vector.add(Quaternion.rotate(frame, shift), Matrix.translation(bind)),
    rotation: Quaternion.multiply(frame, turn),
    scale,
  };
}

/** With w at zero or above; the identity for a transform that mirrors or flattens. */
function turnOf(affine) {
  const linear = Matrix.linear(affine);
  const turn =
    Matrix.determinant(linear) > 0 && Matrix.nearestRotation(linear, 32 * Number.EPSILON);
  return turn ? Quaternion.shortWay(turn) : Quaternion.IDENTITY;
}

function splitMotion(moved) {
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

function cubicWeights({ drivers, count }, world) {
  const weights = new Array(count).fill(0);
  for (const { parent, source, bind, gains } of drivers) {
    const undo = Quaternion.conjugate(Vector.normalize(Quaternion.fromXyzw(bind)));
    const relative = turnOf(Matrix.seenFrom(world[parent.node], world[source.node]));
    const turn = Quaternion.shortWay(Quaternion.multiply(undo, relative));
    CUBIC_TERMS.forEach((axes, row) => {
      const term = axes.reduce((product, axis) => product * turn[axis], 1);
      for (let k = 0; k < count; k++) weights[k] += term * gains[row * count + k];
    });
  }
  return weights;
}
