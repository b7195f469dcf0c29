// Loads a GLB in three.js, with the decoders that three.js ships.
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { BufferAttribute, BufferGeometry, Texture, Vector3 } from "three";
import { MeshoptDecoder } from "three/examples/jsm/libs/meshopt_decoder.module.js";
import { GLTFLoader } from "three/examples/jsm/loaders/GLTFLoader.js";

const require = createRequire(import.meta.url);

/** DRACOLoader needs web workers, so this runs its decoder directly. */
async function decodeDracoFile(buffer, done, ids, types) {
  const script = require.resolve("three/examples/jsm/libs/draco/gltf/draco_decoder.js");
  const source = `${fs.readFileSync(script)}; return DracoDecoderModule;`;
  const start = new Function("require", "__dirname", source)(require, path.dirname(script));
  const [draco] = await new Promise((ready) => start({ onModuleLoaded: (made) => ready([made]) }));
  const [decoder, mesh] = [new draco.Decoder(), new draco.Mesh()];
  decoder.DecodeArrayToMesh(new Int8Array(buffer), buffer.byteLength, mesh);
  const geometry = new BufferGeometry();
  for (const [name, id] of Object.entries(ids)) {
    const attribute = decoder.GetAttributeByUniqueId(mesh, id);
    const values = new draco.DracoFloat32Array();
    decoder.GetAttributeFloatForAllPoints(mesh, attribute, values);
    const array = globalThis[types[name]].from({ length: values.size() }, (_, k) =>
      values.GetValue(k),
    );
    geometry.setAttribute(name, new BufferAttribute(array, attribute.num_components()));
  }
  done(geometry);
}

export function load(file, ...plugins) {
  const loader = new GLTFLoader()
    .setMeshoptDecoder(MeshoptDecoder)
    .setDRACOLoader({ preload() {}, decodeDracoFile })
    .register(() => ({
      name: "no textures, which need a browser",
      loadTexture: async () => new Texture(),
    }));
  plugins.forEach((plugin) => loader.register(plugin));
  return loader.parseAsync(new Uint8Array(fs.readFileSync(file)).buffer, "");
}

/** The world positions of the vertices of the skinned meshes. */
export function skinnedPositions(scene) {
  scene.updateMatrixWorld(true);
  const positions = [];
  scene.traverse((mesh) => {
    for (let k = 0; mesh.isSkinnedMesh && k < mesh.geometry.attributes.position.count; k++) {
      const vertex = mesh.getVertexPosition(k, new Vector3());
      positions.push(vertex.applyMatrix4(mesh.matrixWorld).toArray());
    }
  });
  return positions;
}
