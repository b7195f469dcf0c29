// The edges of triangles, which darken the surface under them.

out vec4 color;

void main() {
  color = vec4(0, 0, 0, 0.45);
}
