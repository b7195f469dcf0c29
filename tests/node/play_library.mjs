// Plays one GLB's clip on another's character in three.js, which binds tracks by name. Arguments:
// the character, the library, a clip's index, and times. Prints what play.mjs does.
import { AnimationMixer, LoopOnce } from "three";
import { load, skinnedPositions } from "./load.mjs";

const [character, library, clip, ...times] = process.argv.slice(2);
const [{ scene }, { animations }] = await Promise.all([load(character), load(library)]);
const mixer = new AnimationMixer(scene);
mixer.clipAction(animations[Number(clip)]).setLoop(LoopOnce).play();

const frames = times.map((time) => {
  mixer.setTime(Number(time));
  return skinnedPositions(scene);
});
console.log(JSON.stringify(frames));
