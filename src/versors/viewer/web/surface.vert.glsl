// Projects a skinned vertex, and measures it against the reference.

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec3 referencePosition;
layout(location = 3) in vec2 uv;
layout(location = 4) in vec4 vertexColor;

uniform mat4 view, projection;

out vec3 viewPosition, viewNormal;
out vec2 surfaceUv;
out vec4 tint;
out float error;

void main() {
  viewPosition = (view * vec4(position, 1)).xyz;
  viewNormal = mat3(view) * normal;
  surfaceUv = uv;
  tint = vertexColor;
  error = distance(position, referencePosition);
  gl_Position = projection * vec4(viewPosition, 1);
  gl_PointSize = 3.0;
}
