// How damaged the surface is, within a ball. See `bestView` in closeup.js.

in vec3 viewPosition;
in float error;

uniform vec3 centre;  // in view space
uniform float radius, hottest;

out vec4 color;

void main() {
  float share = min(error / hottest, 1.0);
  float inside = 1.0 - smoothstep(0.5, 1.0, distance(viewPosition, centre) / radius);
  color = vec4(share * share * inside, 0, 0, 1);
}
