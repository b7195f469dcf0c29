// Once a pose: the numbers that deform.vert.glsl looks up for each joint of a mesh.

const FLOAT32_STEP = 2 ** -23;

/** A layout is named by its texels for each joint, of four floats each. */
const Layout = { DUAL_QUATERNION: 2, AFFINE: 3, AFFINE_AND_ROTATION: 4 };

function jointMatrices(mesh, world) {
  return mesh.inverseBind.map((inverseBind, joint) => {
    const node = mesh.jointNodes[joint];
    return node < 0 ? Matrix.IDENTITY : Matrix.compose(world[node], inverseBind);
  });
}

function jointPalette(rig, mesh, pose, method) {
  const matrices = jointMatrices(mesh, pose.world);
  if (method === "lbs") return { layout: Layout.AFFINE, rows: matrices };
  const isRigid = (m) => Matrix.isNearRotation(Matrix.linear(m), 48 * FLOAT32_STEP);
  if (method === "dqs" && matrices.every(isRigid)) {
    return { layout: Layout.DUAL_QUATERNION, rows: matrices.map(toDualQuaternion) };
  }
  const nearest = (m) => Matrix.nearestRotation(Matrix.linear(m), 32 * FLOAT32_STEP);
  let unscaled;
  const rows = matrices.map((m, joint) => {
    let rotation = nearest(m);
    if (!rotation) {
      unscaled ??= jointMatrices(mesh, unscaledWorld(rig, pose));
      rotation = nearest(unscaled[joint]) ?? [0, 0, 0, 0];
    }
    return [...m, ...rotation];
  });
  return { layout: Layout.AFFINE_AND_ROTATION, rows };
}

/** The rotation, and twice the dual part. */
function toDualQuaternion(m) {
  const rotation = Quaternion.fromMatrix(Matrix.linear(m));
  return [...rotation, ...Quaternion.multiply([0, ...Matrix.translation(m)], rotation)];
}

/** Rotations and mirrors alone, for joints that are scaled to zero. */
function unscaledWorld(rig, pose) {
  const signs = (scale) => scale.map((x) => (x < 0 ? -1 : 1));
  return (pose.unscaled ??= rig.toWorld({ ...pose, scale: pose.scale.map(signs) }));
}
