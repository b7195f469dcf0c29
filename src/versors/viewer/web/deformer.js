// Skins on the GPU. Transform feedback keeps the vertices, so drawing, the heat map and the
// figures on the page all use the same ones.

const VERTEX_FLOATS = 6; // position, then normal
const VERTEX_BYTES = 4 * VERTEX_FLOATS;

class Deformer {
  constructor(gl, geometries) {
    this.gl = gl;
    this.program = new Program(gl, "deform", { captured: ["posedPosition", "posedNormal"] });
    this.vertexArrays = new Map();
    this.geometries = geometries.map((geometry) => this.upload(geometry));
  }

  upload({ positions, normals, runLengths, influences, morphOffsets }) {
    const { gl } = this;
    const count = positions.length / 3;
    const runs = new Int32Array(4 * count);
    for (let k = 0, ends = [0, 0]; k < 2 * count; k++) {
      runs[2 * k] = ends[k % 2];
      runs[2 * k + 1] = ends[k % 2] += runLengths[k];
    }
    return {
      count,
      runLengths,
      jointsAndWeights: influences,
      positions: createBuffer(gl, positions),
      normals: createBuffer(gl, normals ?? positions.byteLength),
      runs: createBuffer(gl, runs),
      influences: new Table(gl, 2, influences.length / 2, influences).texture,
      morphOffsets: new Table(gl, 4, morphOffsets.length / 4, morphOffsets).texture,
    };
  }

  /** Centres depend on a mesh's bones, so meshes that share a geometry may differ in them. */
  vertexArrayOf({ geometry, centres }) {
    const { gl } = this;
    const key = [geometry, centres?.byteOffset].join();
    if (this.vertexArrays.has(key)) return this.vertexArrays.get(key);
    const { positions, normals, runs } = this.geometries[geometry];
    const vertexArray = gl.createVertexArray();
    gl.bindVertexArray(vertexArray);
    bindFloats(gl, 0, positions, 3);
    bindFloats(gl, 1, normals, 3);
    gl.bindBuffer(gl.ARRAY_BUFFER, runs);
    gl.enableVertexAttribArray(2);
    gl.vertexAttribIPointer(2, 4, gl.INT, 0, 0);
    bindFloats(gl, 3, centres ? createBuffer(gl, centres) : positions, 3);
    this.vertexArrays.set(key, vertexArray);
    return vertexArray;
  }
}

/** One rig skinned by one method, with all its meshes' vertices in one buffer. */
class Figure {
  constructor(deformer, rig, method) {
    const { gl } = deformer;
    Object.assign(this, { deformer, rig, method, count: 0 });
    let texels = 0;
    this.parts = rig.meshes.map((mesh) => {
      const geometry = deformer.geometries[mesh.geometry];
      const part = { mesh, geometry, vertexArray: deformer.vertexArrayOf(mesh), first: this.count };
      this.count += geometry.count;
      texels += Layout.AFFINE_AND_ROTATION * mesh.jointNodes.length + mesh.morphWeights.length;
      return part;
    });
    this.palette = new Table(gl, 4, texels);
    this.buffer = createBuffer(gl, this.count * VERTEX_BYTES, gl.ARRAY_BUFFER, gl.DYNAMIC_COPY);
  }

  deform(pose) {
    const { gl, program } = this.deformer;
    this.pose = pose;
    this.fillPalette();
    gl.bindBuffer(gl.ARRAY_BUFFER, null);
    gl.enable(gl.RASTERIZER_DISCARD);
    program.use({ palette: this.palette.texture, natural: this.method === "natural" });
    for (const { geometry, vertexArray, first, layout, firstJoint, firstWeight } of this.parts) {
      const { influences, morphOffsets, count } = geometry;
      program.use({ influences, morphOffsets, texelsPerJoint: layout, firstJoint, firstWeight });
      gl.bindVertexArray(vertexArray);
      gl.bindBufferRange(
        gl.TRANSFORM_FEEDBACK_BUFFER,
        0,
        this.buffer,
        first * VERTEX_BYTES,
        count * VERTEX_BYTES,
      );
      gl.beginTransformFeedback(gl.POINTS);
      gl.drawArrays(gl.POINTS, 0, count);
      gl.endTransformFeedback();
    }
    gl.bindBufferBase(gl.TRANSFORM_FEEDBACK_BUFFER, 0, null);
    gl.disable(gl.RASTERIZER_DISCARD);
  }

  fillPalette() {
    const { floats } = this.palette;
    let texel = 0;
    for (const part of this.parts) {
      const { layout, rows } = jointPalette(this.rig, part.mesh, this.pose, this.method);
      Object.assign(part, { layout, firstJoint: texel, firstWeight: texel + layout * rows.length });
      rows.forEach((row, joint) => floats.set(row, 4 * (texel + layout * joint)));
      const { node, morphWeights } = part.mesh;
      const weights = this.pose.weights[node] ?? morphWeights;
      for (let k = 0; k < morphWeights.length; k++)
        floats[4 * part.firstWeight + k] = weights[k] ?? 0;
      texel = part.firstWeight + Math.ceil(morphWeights.length / 4);
    }
    this.palette.upload(texel);
  }

  /** The numbers of the vertices that have weight on a node. */
  *verticesOn(node) {
    for (const { mesh, geometry, first } of this.parts) {
      const { count, runLengths, jointsAndWeights } = geometry;
      for (let vertex = 0, k = 0; vertex < count; vertex++) {
        for (const end = k + runLengths[2 * vertex]; k < end; k++) {
          if (mesh.jointNodes[jointsAndWeights[2 * k]] === node) yield first + vertex;
        }
      }
    }
  }

  /** The vertices as the GPU has them, `VERTEX_FLOATS` each. */
  read() {
    const { gl } = this.deformer;
    const vertices = new Float32Array(this.count * VERTEX_FLOATS);
    gl.bindBuffer(gl.ARRAY_BUFFER, this.buffer);
    gl.getBufferSubData(gl.ARRAY_BUFFER, 0, vertices);
    return vertices;
  }
}
