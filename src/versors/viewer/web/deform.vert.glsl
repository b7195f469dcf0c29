// Morphs a vertex and then skins it, by the rules of skinning/formulas.py.

layout(location = 0) in vec3 bindPosition;
layout(location = 1) in vec3 bindNormal;
layout(location = 2) in ivec4 runs;  // start and end in `influences`, then in `morphOffsets`
layout(location = 3) in vec3 bindCentre;

uniform sampler2D influences;    // (joint, weight), heaviest first, summing to one
uniform sampler2D morphOffsets;  // two texels each: (position, target), then (normal, 0)
uniform sampler2D palette;       // the joints, then the morph weights
uniform int firstJoint, firstWeight;
uniform int texelsPerJoint;      // see `Layout` in palette.js
uniform bool natural;

out vec3 posedPosition;
out vec3 posedNormal;

const float NOISE = 4e-6;  // 32 rounding steps

vec4 entry(sampler2D table, int index) {
  return texelFetch(table, ivec2(index % TABLE_WIDTH, index / TABLE_WIDTH), 0);
}

vec4 jointTexel(vec4 influence, int texel) {
  return entry(palette, firstJoint + int(influence.x) * texelsPerJoint + texel);
}

// Quaternions are (w, x, y, z), so `.x` is the scalar part.
vec4 multiply(vec4 a, vec4 b) {
  return vec4(a.x * b.x - dot(a.yzw, b.yzw), a.x * b.yzw + b.x * a.yzw + cross(a.yzw, b.yzw));
}

vec3 quotient(vec4 carried, vec4 rotation) {
  return multiply(carried, vec4(rotation.x, -rotation.yzw)).yzw / dot(rotation, rotation);
}

float aligned(float weight, vec4 rotation, vec4 pivot) {
  return dot(rotation, pivot) < 0.0 ? -weight : weight;
}

// The columns are the transform's rows, so vectors multiply from the left.
mat3x4 affineOf(vec4 influence) {
  return mat3x4(jointTexel(influence, 0), jointTexel(influence, 1), jointTexel(influence, 2));
}

float squaredSize(mat3 m) {
  return dot(m[0], m[0]) + dot(m[1], m[1]) + dot(m[2], m[2]);
}

// By the inverse transpose, sized like a rotation.
vec3 carryNormal(vec3 normal, mat3x4 affine) {
  mat3 m = mat3(affine);
  m *= inversesqrt(max(squaredSize(m), 1e-30));
  mat3 cofactors = mat3(cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1]));
  float squared = squaredSize(cofactors);
  // A flattened joint does not mirror, whichever way its determinant is rounded.
  float handedness = dot(cofactors[0], m[0]) < -NOISE * sqrt(squared) ? -1.0 : 1.0;
  return squared < NOISE * NOISE ? vec3(0) : normal * cofactors * (handedness * sqrt(3.0 / squared));
}

void blendLinearly(inout vec3 position, inout vec3 normal) {
  vec3 positions = vec3(0), normals = vec3(0);
  for (int k = runs.x; k < runs.y; k++) {
    vec4 influence = entry(influences, k);
    mat3x4 affine = affineOf(influence);
    positions += influence.y * (vec4(position, 1) * affine);
    normals += influence.y * carryNormal(normal, affine);
  }
  position = positions;
  normal = normals;
}

void blendRigidJoints(inout vec3 position, inout vec3 normal) {
  vec4 pivot = jointTexel(entry(influences, runs.x), 0), rotation = vec4(0), dual = vec4(0);
  for (int k = runs.x; k < runs.y; k++) {
    vec4 influence = entry(influences, k), own = jointTexel(influence, 0);
    float weight = aligned(influence.y, own, pivot);
    rotation += weight * own;
    dual += weight * jointTexel(influence, 1);
  }
  position = quotient(multiply(rotation, vec4(0, position)) + dual, rotation);
  normal = quotient(multiply(rotation, vec4(0, normal)), rotation);
}

// A joint with no rotation of its own has zeros, and takes that of the heaviest one that has.
// Natural skinning blends the vertex's centre linearly, and turns only the arm from there.
void blendAnyJoints(inout vec3 position, inout vec3 normal) {
  vec4 centre = natural ? vec4(bindCentre, 1) : vec4(0);
  vec4 arm = vec4(position, 1) - centre;
  vec3 movedCentre = vec3(0);
  vec4 pivot = vec4(1, 0, 0, 0), rotation = vec4(0), positions = vec4(0), normals = vec4(0);
  for (int k = runs.y - 1; k >= runs.x; k--) {
    vec4 own = jointTexel(entry(influences, k), 3);
    if (own != vec4(0)) pivot = own;
  }
  for (int k = runs.x; k < runs.y; k++) {
    vec4 influence = entry(influences, k), own = jointTexel(influence, 3);
    if (own == vec4(0)) own = pivot;
    vec4 weighted = aligned(influence.y, own, pivot) * own;
    mat3x4 affine = affineOf(influence);
    rotation += weighted;
    positions += multiply(vec4(0, arm * affine), weighted);
    movedCentre += influence.y * (centre * affine);
    normals += multiply(vec4(0, carryNormal(normal, affine)), weighted);
  }
  position = movedCentre + quotient(positions, rotation);
  normal = quotient(normals, rotation);
}

void main() {
  vec3 position = bindPosition, normal = bindNormal;
  for (int k = runs.z; k < runs.w; k++) {
    vec4 offset = entry(morphOffsets, 2 * k);
    int target = int(offset.w);
    float weight = entry(palette, firstWeight + target / 4)[target % 4];
    position += weight * offset.xyz;
    normal += weight * entry(morphOffsets, 2 * k + 1).xyz;
  }
  if (texelsPerJoint == 2) blendRigidJoints(position, normal);
  else if (texelsPerJoint == 3) blendLinearly(position, normal);
  else blendAnyJoints(position, normal);

  posedPosition = position;
  posedNormal = dot(normal, normal) > 1e-20 ? normalize(normal) : bindNormal;
  gl_Position = vec4(0, 0, 0, 1);
  gl_PointSize = 1.0;
}
