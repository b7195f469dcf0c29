// Plays a BVH file in three.js. Arguments: the file, and frame numbers.
// Prints, as JSON, the frame time, the bones' names and their world positions in each frame.
import fs from "node:fs";
import { AnimationMixer, LoopOnce, Vector3 } from "three";
import { BVHLoader } from "three/examples/jsm/loaders/BVHLoader.js";

console.error = console.warn = (message) => {
  throw new Error(message);
};
const [file, ...frames] = process.argv.slice(2);
const { skeleton, clip } = new BVHLoader().parse(fs.readFileSync(file, "utf8"));
const names = skeleton.bones.map((bone) => bone.name);
// Tracks find their bones by name, and a name such as "thigh.l" or "rig:Hips" would not parse.
const joints = skeleton.bones.filter((bone) => bone.name !== "ENDSITE");
clip.tracks.forEach((track, k) => {
  track.name = `${joints[k >> 1].uuid}.${track.name.split(".").at(-1)}`;
});

const [root] = skeleton.bones;
const mixer = new AnimationMixer(root);
mixer.clipAction(clip).setLoop(LoopOnce).play();
const frameTime = clip.tracks[0].times[1];
const places = frames.map((frame) => {
  mixer.setTime(Number(frame) * frameTime);
  return skeleton.bones.map((bone) => bone.getWorldPosition(new Vector3()).toArray());
});
console.log(JSON.stringify({ frameTime, names, places }));
