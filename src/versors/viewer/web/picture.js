// Saves what the panes show as a PNG file, with their captions.

function savePicture(viewer, captions) {
  viewer.draw(); // WebGL keeps no picture between frames
  const { width, height, clientWidth } = viewer.canvases[0];
  const picture = Object.assign(document.createElement("canvas"), { width, height });
  const context = picture.getContext("2d");
  context.fillStyle = getComputedStyle(byId("stage")).backgroundColor;
  context.fillRect(0, 0, width, height);
  for (const canvas of viewer.canvases) context.drawImage(canvas, 0, 0);

  context.scale(width / clientWidth, width / clientWidth);
  context.textBaseline = "top";
  const stage = byId("stage").getBoundingClientRect();
  for (const line of captions.visibleLines()) {
    const [style, box] = [getComputedStyle(line), line.getBoundingClientRect()];
    context.font = `${style.fontWeight} ${style.fontSize} ${style.fontFamily}`;
    context.fillStyle = style.color;
    context.fillText(line.textContent, box.left - stage.left, box.top - stage.top, box.width);
  }

  const name = [viewer.scene.title || "versors", viewer.span.name, viewer.time.toFixed(2)];
  const download = `${name.filter(Boolean).join(" ")}.png`;
  Object.assign(document.createElement("a"), { href: picture.toDataURL(), download }).click();
}
