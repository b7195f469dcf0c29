// Plays a GLB in three.js. Arguments: the file, a clip's index, and times.
// Prints, as JSON, the world positions of the vertices of its skinned meshes at each time.
import fs from "node:fs";
import { AnimationMixer, LoopOnce, Texture, Vector3 } from "three";
import { GLTFLoader } from "three/examples/jsm/loaders/GLTFLoader.js";

const [file, clip, ...times] = process.argv.slice(2);
const loader = new GLTFLoader().register(() => ({
  name: "no textures, which need a browser",
  loadTexture: async () => new Texture(),
}));
const gltf = await loader.parseAsync(new Uint8Array(fs.readFileSync(file)).buffer, "");
const mixer = new AnimationMixer(gltf.scene);
mixer.clipAction(gltf.animations[Number(clip)]).setLoop(LoopOnce).play();

const frames = times.map((time) => {
  mixer.setTime(Number(time));
  gltf.scene.updateMatrixWorld(true);
  const positions = [];
  gltf.scene.traverse((mesh) => {
    for (let k = 0; mesh.isSkinnedMesh && k < mesh.geometry.attributes.position.count; k++) {
      positions.push(mesh.getVertexPosition(k, new Vector3()).applyMatrix4(mesh.matrixWorld).toArray());
    }
  });
  return positions;
});
console.log(JSON.stringify(frames));
