// Finds where a joint's skin is damaged, and the side from which most of that can be seen.

const NEAR_JOINT = 0.08; // of the character's size, as are the next two
const [LEAST_RADIUS, MOST_RADIUS] = [0.03, 0.14];
const YAWS = 8; // none is along an axis, where limbs hide one another
const PITCHES = [USUAL_PITCH, 0.8, -0.35, -0.9];
const TILE = 32; // pixels

/** A ball that holds a joint and its worst vertex: an `offset` from the joint, and a `radius`. */
function findDamage(pane, node) {
  const { figure, aim } = pane;
  const vertices = figure.read();
  const errors = pane.errors(vertices);
  const joint = placeOf(figure.pose, node);
  let [best, worst] = [0, { offset: [0, 0, 0], error: 0 }];
  for (const vertex of figure.verticesOn(node)) {
    const offset = Vector.subtract(rowOf(vertices, 2 * vertex, 3), joint);
    // The far end of the bone belongs to the next joint's finding.
    const score = errors[vertex] / (1 + (Vector.length(offset) / (NEAR_JOINT * aim.size)) ** 4);
    if (score > best) [best, worst] = [score, { offset, error: errors[vertex] }];
  }
  if (worst.error <= aim.tolerance) return { offset: [0, 0, 0], radius: MOST_RADIUS * aim.size };
  const reach = (1.6 * Vector.length(worst.offset)) / aim.size + 4 * worst.error;
  return {
    offset: Vector.scale(worst.offset, 0.5),
    radius: clamp(reach, LEAST_RADIUS, MOST_RADIUS) * aim.size,
    error: worst.error * aim.size,
  };
}

/** Draws the errors in a ball from all around, in small tiles, and takes the brightest. */
function bestView(painter, { figure, reference }, ball, pitches = PITCHES) {
  const cameras = pitches.flatMap((pitch) =>
    Array.from({ length: YAWS }, (_, k) => new Camera(USUAL_YAW + (2 * Math.PI * k) / YAWS, pitch)),
  );
  const { gl } = painter;
  const pixels = drawOffscreen(gl, TILE, TILE * cameras.length, () => {
    painter.clear();
    cameras.forEach((camera, k) => {
      gl.viewport(0, k * TILE, TILE, TILE);
      const lens = camera.lens(ball, { width: TILE, height: TILE, top: 0 });
      painter.drawDamage(lens, figure, reference, ball);
    });
  });
  const scores = rowsOf(pixels, 4 * TILE * TILE).map((tile, k) => {
    const level = Math.cos(cameras[k].pitch - USUAL_PITCH); // a level view is easier to read
    return level * tile.reduce((sum, x, byte) => sum + (byte % 4 ? 0 : x), 0);
  });
  return cameras[scores.indexOf(Math.max(...scores))];
}
