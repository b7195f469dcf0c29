// Plays a GLB in three.js, with three-vrm's node constraints. Arguments: the file, a clip's index,
// and times. Prints, as JSON, the world positions of its skinned vertices at each time.
import { VRMNodeConstraintLoaderPlugin } from "@pixiv/three-vrm";
import { AnimationMixer, LoopOnce } from "three";
import { load, skinnedPositions } from "./load.mjs";

const [file, clip, ...times] = process.argv.slice(2);
const gltf = await load(file, (parser) => new VRMNodeConstraintLoaderPlugin(parser));
const mixer = new AnimationMixer(gltf.scene);
mixer.clipAction(gltf.animations[Number(clip)]).setLoop(LoopOnce).play();

const frames = times.map((time) => {
  mixer.setTime(Number(time));
  gltf.userData.vrmNodeConstraintManager?.update();
  return skinnedPositions(gltf.scene);
});
console.log(JSON.stringify(frames));
