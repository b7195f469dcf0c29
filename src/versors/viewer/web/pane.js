// One character on show, and the reference that its errors are measured from.

class Pane {
  framing = null;
  /** How it was last drawn. */
  lens = null;
  /** The joint of a finding, and the ball beside it that the camera frames. Each may be null. */
  marked = null;
  closeUp = null;

  /** `aim` has the look, size and tolerance of the check. It and `reference` may be null. */
  constructor(figure, reference, aim) {
    Object.assign(this, { figure, reference, aim });
  }

  /** The box or the ball that the camera shows. */
  framed() {
    const { figure, closeUp } = this;
    if (!closeUp) return this.framing.around(figure);
    const centre = Vector.add(placeOf(figure.pose, this.marked), closeUp.offset);
    return { centre, radius: closeUp.radius };
  }

  lacks(clip) {
    return clip !== null && !this.figure.rig.clips[clip];
  }

  isMeasured(clip) {
    return this.reference !== null && !this.lacks(clip);
  }

  /** Each vertex's distance from the reference, as a share of the character's size. */
  errors(vertices = this.figure.read()) {
    const wanted = this.reference.read();
    const errors = new Float32Array(this.figure.count);
    for (let vertex = 0; vertex < errors.length; vertex++) {
      let squared = 0;
      const first = vertex * VERTEX_FLOATS;
      for (let k = first; k < first + 3; k++) squared += (vertices[k] - wanted[k]) ** 2;
      errors[vertex] = Math.sqrt(squared) / this.aim.size;
    }
    return errors;
  }

  largestError() {
    return this.errors().reduce((a, b) => Math.max(a, b), 0);
  }
}
