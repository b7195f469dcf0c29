// Runs the rules of Versors' helper bones and correctives, version 2. It depends on nothing.
//
// A rule is the JSON that a fixed file stores. Quaternions are [x, y, z, w], as in glTF. Results go
// into `out`, so that a frame allocates nothing.

const [LEAST_SCALE, MOST_SCALE] = [0.25, 3];
const terms = new Float64Array(9);

/** Sets `terms` from a joint's local rotation, as a turn since its bind rotation. */
function findTerms([a, b, c, d], [e, f, g, h]) {
  const x = d * e - a * h - b * g + c * f;
  const y = d * f - b * h - c * e + a * g;
  const z = d * g - c * h - a * f + b * e;
  const w = d * h + a * e + b * f + c * g;
  const squares = x * x + y * y + z * z;
  const unit = 1 / (squares + w * w); // every term is of degree two, so this normalises the turn
  const k = w * Math.sqrt(squares) * (squares * unit);
  terms[0] = unit * x * x;
  terms[1] = unit * x * y;
  terms[2] = unit * x * z;
  terms[3] = unit * y * y;
  terms[4] = unit * y * z;
  terms[5] = unit * z * z;
  terms[6] = unit * k * x;
  terms[7] = unit * k * y;
  terms[8] = unit * k * z;
}

function sumOfTerms(gains) {
  let sum = 0;
  for (let k = 0; k < 9; k++) sum += gains[k] * terms[k];
  return sum;
}

/**
 * A helper bone's local transform.
 * @param rule the `helper` in its node's extras.
 * @param sourceRotation the local rotation of the joint `rule.source`.
 * @returns `out`, with its `translation`, `rotation` and `scale` set.
 */
export function helperTransform(
  rule,
  sourceRotation,
  out = { translation: [0, 0, 0], rotation: [0, 0, 0, 1], scale: [1, 1, 1] },
) {
  const { gains, restTranslation, restRotation } = rule;
  const { translation, rotation, scale } = out;
  const [a, b, c, d] = restRotation;
  findTerms(rule.sourceBindRotation, sourceRotation);

  let x = sumOfTerms(gains.translation[0]);
  let y = sumOfTerms(gains.translation[1]);
  let z = sumOfTerms(gains.translation[2]);
  const squared = a * a + b * b + c * c + d * d;
  const u = (2 * (b * z - c * y)) / squared;
  const v = (2 * (c * x - a * z)) / squared;
  const w = (2 * (a * y - b * x)) / squared;
  translation[0] = restTranslation[0] + x + d * u + b * w - c * v;
  translation[1] = restTranslation[1] + y + d * v + c * u - a * w;
  translation[2] = restTranslation[2] + z + d * w + a * v - b * u;

  x = sumOfTerms(gains.rotation[0]);
  y = sumOfTerms(gains.rotation[1]);
  z = sumOfTerms(gains.rotation[2]);
  const unit = 1 / Math.sqrt(squared * (1 + x * x + y * y + z * z));
  rotation[0] = unit * (a + d * x + b * z - c * y);
  rotation[1] = unit * (b + d * y + c * x - a * z);
  rotation[2] = unit * (c + d * z + a * y - b * x);
  rotation[3] = unit * (d - a * x - b * y - c * z);

  for (let k = 0; k < 3; k++) {
    scale[k] = Math.min(Math.max(1 + sumOfTerms(gains.scale[k]), LEAST_SCALE), MOST_SCALE);
  }
  return out;
}

/**
 * The weights of the corrective morph targets, which are the last `rule.count` of their meshes.
 * @param rule the `correctives` that the file stores.
 * @param rotationOf gives the local rotation of a joint, from its `{node, name}`.
 * @returns `out`, with `rule.count` weights.
 */
export function correctiveWeights(rule, rotationOf, out = new Array(rule.count)) {
  out.fill(0);
  for (const { source, sourceBindRotation, gains } of rule.drivers) {
    findTerms(sourceBindRotation, rotationOf(source));
    for (let k = 0; k < rule.count; k++) out[k] += sumOfTerms(gains[k]);
  }
  return out;
}
