// A square under the character, from four vertices with no attributes.

uniform mat4 view, projection;
uniform vec3 centre;
uniform float radius;

out vec2 corner, place;

void main() {
  corner = 2.0 * vec2(gl_VertexID & 1, gl_VertexID >> 1) - 1.0;
  place = centre.xz + radius * corner;
  gl_Position = projection * view * vec4(place.x, centre.y, place.y, 1);
}
