// A grid that fades with distance.

in vec2 corner, place;

uniform float spacing;

out vec4 color;

void main() {
  vec2 cells = place / spacing;
  vec2 pixels = abs(fract(cells + 0.5) - 0.5) / fwidth(cells);
  float line = 1.0 - min(min(pixels.x, pixels.y), 1.0);
  float fade = 1.0 - smoothstep(0.15, 1.0, length(corner));
  color = vec4(0.62, 0.70, 0.85, 1.0) * fade * (0.035 + 0.17 * line);
}
