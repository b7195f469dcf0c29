// Draws skeletons over the panes, and finds the joint under the pointer.

const BONE_COLOR = "#6ec8ff";
const HELPER_COLOR = "#7dffb0";
const CHOSEN_COLOR = "#ffffff";

class Overlay {
  constructor(canvas) {
    this.context = canvas.getContext("2d");
  }

  clear(pixelRatio) {
    this.context.reset();
    this.context.scale(pixelRatio, pixelRatio);
    this.context.strokeStyle = "#0c1420";
    this.targets = [];
  }

  /** `box` is the pane in CSS pixels, and `chosen` is a node of the menu. */
  drawSkeleton({ rig, pose }, lens, box, chosen) {
    const { context } = this;
    const places = new Map();
    for (const node of rig.joints) {
      const place = lens.project(Matrix.translation(pose.world[node]));
      if (place) places.set(node, [box.left + place[0] * box.width, place[1] * box.height]);
    }
    const helpers = new Set(rig.helperNodes);
    context.save();
    context.beginPath();
    context.rect(box.left, 0, box.width, box.height);
    context.clip();
    for (const [node, place] of places) {
      const parent = places.get(rig.parentJoints[node]);
      if (parent && !helpers.has(node)) this.drawBone(parent, place);
    }
    for (const node of helpers)
      if (places.has(node)) this.drawJoint(places.get(node), 7, HELPER_COLOR);
    for (const [node, place] of places)
      if (!helpers.has(node)) this.drawJoint(place, 2.5, BONE_COLOR);
    const marked = places.get(rig.fromMenu[chosen]);
    if (marked) this.drawJoint(marked, 4.5, CHOSEN_COLOR);
    context.restore();
    rig.fromMenu.forEach((node, menuNode) => {
      if (places.has(node)) this.targets.push({ menuNode, place: places.get(node) });
    });
  }

  drawBone(from, to) {
    const { context } = this;
    const along = Vector.subtract(to, from);
    const width = Math.min(0.1 * Vector.length(along), 4.5);
    const across = Vector.scale(Vector.normalize([-along[1], along[0]]), width);
    const waist = Vector.lerp(from, to, 0.18);
    context.beginPath();
    for (const point of [
      from,
      Vector.add(waist, across),
      to,
      Vector.subtract(waist, across),
      from,
    ]) {
      context.lineTo(...point);
    }
    context.fillStyle = `${BONE_COLOR}d0`;
    context.stroke();
    context.fill();
  }

  drawJoint(place, radius, color) {
    const { context } = this;
    context.beginPath();
    context.arc(...place, radius, 0, 2 * Math.PI);
    context.fillStyle = color;
    context.fill();
    context.stroke();
  }

  /** The menu's node that is drawn nearest to `point`, within a finger's reach, or null. */
  pick(point) {
    let [best, reach] = [null, 14];
    for (const { menuNode, place } of this.targets) {
      const distance = Vector.length(Vector.subtract(place, point));
      if (distance < reach) [best, reach] = [menuNode, distance];
    }
    return best;
  }
}
