// WebGL links no program without a fragment stage, even one that only feeds vertices back.

out vec4 color;

void main() {
  color = vec4(0);
}
