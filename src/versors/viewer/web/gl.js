// Small conveniences over WebGL2.

/** Texels in a row of a table; every implementation allows this many. */
const TABLE_WIDTH = 2048;

class Program {
  constructor(gl, name, { vertexShader = name, captured = [] } = {}) {
    this.gl = gl;
    this.handle = gl.createProgram();
    const header = `#version 300 es\nprecision highp float;\nprecision highp int;
      precision highp sampler2D;\nconst int TABLE_WIDTH = ${TABLE_WIDTH};\n`;
    const shaders = [
      [gl.VERTEX_SHADER, `${vertexShader}.vert`],
      [gl.FRAGMENT_SHADER, `${name}.frag`],
    ].map(([type, file]) => {
      const shader = gl.createShader(type);
      gl.shaderSource(shader, header + SHADERS[file]);
      gl.compileShader(shader);
      gl.attachShader(this.handle, shader);
      return shader;
    });
    gl.transformFeedbackVaryings(this.handle, captured, gl.INTERLEAVED_ATTRIBS);
    gl.linkProgram(this.handle);
    if (!gl.getProgramParameter(this.handle, gl.LINK_STATUS)) {
      const logs = [
        ...shaders.map((s) => gl.getShaderInfoLog(s)),
        gl.getProgramInfoLog(this.handle),
      ];
      throw new Error(`the ${name} shader does not compile: ${logs.join(" ")}`);
    }
    this.uniforms = new Map();
    for (let k = 0; k < gl.getProgramParameter(this.handle, gl.ACTIVE_UNIFORMS); k++) {
      const { name, type } = gl.getActiveUniform(this.handle, k);
      const location = gl.getUniformLocation(this.handle, name);
      this.uniforms.set(name.replace("[0]", ""), { type, location, unit: k });
    }
  }

  use(values) {
    const { gl } = this;
    gl.useProgram(this.handle);
    for (const [name, value] of Object.entries(values)) {
      const { type, location, unit } = this.uniforms.get(name);
      if (type === gl.SAMPLER_2D) {
        gl.activeTexture(gl.TEXTURE0 + unit);
        gl.bindTexture(gl.TEXTURE_2D, value);
        gl.uniform1i(location, unit);
      } else if (type === gl.FLOAT_MAT4) gl.uniformMatrix4fv(location, true, value);
      else if (type === gl.FLOAT_VEC4) gl.uniform4fv(location, value);
      else if (type === gl.FLOAT_VEC3) gl.uniform3fv(location, value);
      else if (type === gl.FLOAT) gl.uniform1f(location, value);
      else gl.uniform1i(location, value);
    }
  }
}

/** A texture of floats that a shader reads as an array, with 2 or 4 channels in a texel. */
class Table {
  constructor(gl, channels, texels, content = []) {
    this.gl = gl;
    this.width = clamp(texels, 1, TABLE_WIDTH);
    this.height = Math.max(1, Math.ceil(texels / TABLE_WIDTH));
    if (this.height > gl.getParameter(gl.MAX_TEXTURE_SIZE)) {
      throw new Error(`a mesh needs a table of ${texels} entries, which is too many for this GPU`);
    }
    this.format = channels === 2 ? gl.RG : gl.RGBA;
    this.floats = new Float32Array(this.width * this.height * channels);
    this.floats.set(content);
    this.texture = gl.createTexture();
    gl.bindTexture(gl.TEXTURE_2D, this.texture);
    gl.texStorage2D(
      gl.TEXTURE_2D,
      1,
      channels === 2 ? gl.RG32F : gl.RGBA32F,
      this.width,
      this.height,
    );
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MAG_FILTER, gl.NEAREST);
    this.upload(texels);
  }

  /** Send the first `texels` of `floats`, in whole rows if they fill more than one. */
  upload(texels) {
    const { gl } = this;
    const [width, height] = [Math.min(texels, this.width), Math.ceil(texels / this.width)];
    gl.bindTexture(gl.TEXTURE_2D, this.texture);
    gl.texSubImage2D(gl.TEXTURE_2D, 0, 0, 0, width, height, this.format, gl.FLOAT, this.floats);
  }
}

/** The RGBA bytes of what `draw` draws, away from the canvas. */
function drawOffscreen(gl, width, height, draw) {
  const framebuffer = gl.createFramebuffer();
  gl.bindFramebuffer(gl.FRAMEBUFFER, framebuffer);
  const buffers = [
    [gl.RGBA8, gl.COLOR_ATTACHMENT0],
    [gl.DEPTH_COMPONENT24, gl.DEPTH_ATTACHMENT],
  ].map(([format, attachment]) => {
    const buffer = gl.createRenderbuffer();
    gl.bindRenderbuffer(gl.RENDERBUFFER, buffer);
    gl.renderbufferStorage(gl.RENDERBUFFER, format, width, height);
    gl.framebufferRenderbuffer(gl.FRAMEBUFFER, attachment, gl.RENDERBUFFER, buffer);
    return buffer;
  });
  draw();
  const pixels = new Uint8Array(4 * width * height);
  gl.readPixels(0, 0, width, height, gl.RGBA, gl.UNSIGNED_BYTE, pixels);
  gl.deleteFramebuffer(framebuffer);
  for (const buffer of buffers) gl.deleteRenderbuffer(buffer);
  return pixels;
}

function createBuffer(gl, content, target = gl.ARRAY_BUFFER, usage = gl.STATIC_DRAW) {
  const buffer = gl.createBuffer();
  gl.bindBuffer(target, buffer);
  gl.bufferData(target, content, usage);
  return buffer;
}

function bindFloats(gl, location, buffer, size, stride = 0, offset = 0) {
  gl.bindBuffer(gl.ARRAY_BUFFER, buffer);
  gl.enableVertexAttribArray(location);
  gl.vertexAttribPointer(location, size, gl.FLOAT, false, stride, offset);
}
