// Lights a base colour, or the heat map, with lamps that follow the camera.

in vec3 viewPosition, viewNormal;
in vec2 surfaceUv;
in vec4 tint;
in float error;

uniform sampler2D image;
uniform vec4 baseColor;
uniform float alphaCutoff;
uniform bool blended;
uniform float hottest;  // the error at the top of the ramp, or zero for no heat map
uniform vec3 ramp[5];   // sRGB

out vec4 color;

vec3 heat(float share) {
  float place = 4.0 * clamp(share, 0.0, 1.0);
  int stop = min(int(place), 3);
  return pow(mix(ramp[stop], ramp[stop + 1], place - float(stop)), vec3(2.2));
}

void main() {
  vec4 base = baseColor * tint * texture(image, surfaceUv);
  vec3 toEye = normalize(-viewPosition);
  float depth = length(viewPosition);
  vec3 face = cross(dFdx(viewPosition) / depth, dFdy(viewPosition) / depth);
  face = dot(face, face) > 1e-30 ? normalize(face) : toEye;
  if (base.a < alphaCutoff) discard;

  vec3 normal = dot(viewNormal, viewNormal) > 1e-8 ? normalize(viewNormal) : face;
  // Both sides are lit. Reflecting a normal that points away, unlike negating it, leaves no edge.
  normal -= 2.0 * min(dot(normal, toEye), 0.0) * toEye;
  vec3 albedo = hottest > 0.0 ? heat(error / hottest) : base.rgb;

  vec3 key = normalize(vec3(-0.45, 0.7, 0.6)), fill = normalize(vec3(0.8, -0.1, 0.4));
  vec3 light = mix(vec3(0.07, 0.07, 0.09), vec3(0.24, 0.26, 0.30), 0.5 + 0.5 * normal.y)
    + vec3(0.84, 0.80, 0.74) * max(dot(normal, key), 0.0)
    + vec3(0.14, 0.17, 0.22) * max(dot(normal, fill), 0.0);
  float gloss = 0.12 * pow(max(dot(normal, normalize(key + toEye)), 0.0), 48.0);
  float rim = 0.08 * pow(1.0 - min(abs(dot(normal, toEye)), 1.0), 3.0);
  float alpha = blended ? base.a : 1.0;
  color = vec4(pow(albedo * light + gloss + rim, vec3(1.0 / 2.2)), 1.0) * alpha;
}
