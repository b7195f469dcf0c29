// Poses a VRM as an application would, through three-vrm's humanoid. Prints, as JSON, its human
// bones' local rotations, its vertices' positions, and the triangles of its first-person view.
import { VRMLoaderPlugin } from "@pixiv/three-vrm";
import { load, skinnedPositions } from "./load.mjs";

const { vrm } = (await load(process.argv[2], (parser) => new VRMLoaderPlugin(parser))).userData;
const names = Object.keys(vrm.humanoid.humanBones).sort();
names.forEach((name, k) => {
  const angles = [1, 2, 3].map((axis) => 0.9 * Math.sin(7 * k + 11 * axis));
  vrm.humanoid.getNormalizedBoneNode(name).rotation.set(...angles);
});
vrm.update(1 / 60);
const positions = skinnedPositions(vrm.scene);
const rotations = Object.fromEntries(
  names.map((name) => [name, vrm.humanoid.getRawBoneNode(name).quaternion.toArray()]),
);

vrm.firstPerson.setup();
const firstPerson = [];
vrm.scene.traverse((mesh) => {
  if (mesh.isSkinnedMesh && mesh.layers.isEnabled(vrm.firstPerson.firstPersonOnlyLayer)) {
    firstPerson.push(Array.from(mesh.geometry.index.array));
  }
});
console.log(JSON.stringify({ rotations, positions, firstPerson }));
