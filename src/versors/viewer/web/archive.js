// Unpacks what archive.py wrote: a description whose arrays are views of one buffer.

const ARRAY_TYPES = {
  u1: Uint8Array, u4: Uint32Array, i4: Int32Array, f4: Float32Array, f8: Float64Array,
};

async function unpackArchive(base64) {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let k = 0; k < text.length; k++) packed[k] = text.charCodeAt(k);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const buffer = await new Response(stream).arrayBuffer();
  const length = new DataView(buffer).getUint32(0, true);
  return JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 8, length)), (_, value) => {
    if (!value?.$array) return value;
    const [kind, offset, count] = value.$array;
    return new ARRAY_TYPES[kind](buffer, 8 + length + offset, count);
  });
}

/** Row `index` of a flat array, as a plain array of doubles. */
function rowOf(flat, index, width) {
  const row = new Array(width);
  for (let k = 0; k < width; k++) row[k] = flat[index * width + k];
  return row;
}

function rowsOf(flat, width) {
  return Array.from({ length: flat.length / width }, (_, index) => rowOf(flat, index, width));
}
