// Starts the page, or says why it cannot.

function showFailure(reason) {
  byId("notice").textContent = `This page cannot be shown: ${reason}.`;
  document.body.dataset.state = "failed";
}

async function start() {
  const scene = await unpackArchive(byId("archive").textContent);
  const images = await Promise.all(scene.textures.map(decodeImage));
  byId("canvas").addEventListener("webglcontextlost", () => {
    showFailure("the browser took its GPU context away. Reload it, or run its cell again");
  });
  window.viewer = new Viewer(scene, images, byId("canvas"), byId("overlay"));
  window.controls = new Controls(window.viewer);
}

start().catch((error) => showFailure(error.message));
