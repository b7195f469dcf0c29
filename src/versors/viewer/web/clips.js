// Samples keyed channels. Each holds its end values outside its keys.

function keyAt(times, time) {
  // A time that rounds to a float32 key has reached that key.
  const rounded = times instanceof Float32Array ? Math.fround(time) : time;
  let [low, high] = [0, times.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (times[middle] <= rounded) low = middle;
    else high = middle - 1;
  }
  return low;
}

function sampleChannel({ path, interpolation, times, values, tangents }, time) {
  const width = values.length / times.length;
  const key = keyAt(times, time);
  const isRotation = path === "rotation";
  const finish = (value) => (isRotation ? Vector.normalize(value) : value);
  const a = rowOf(values, key, width);
  if (interpolation === "step" || key === times.length - 1 || time <= times[key]) return finish(a);

  const b = rowOf(values, key + 1, width);
  const seconds = times[key + 1] - times[key];
  const t = clamp((time - times[key]) / seconds, 0, 1);
  if (interpolation === "linear") {
    return isRotation ? Quaternion.slerp(finish(a), finish(b), t) : Vector.lerp(a, b, t);
  }
  const leaving = rowOf(tangents, 2 * key + 1, width);
  const arriving = rowOf(tangents, 2 * key + 2, width);
  const value = Vector.lerp(a, b, t * t * (3 - 2 * t)).map(
    (x, k) => x + seconds * t * (1 - t) * ((1 - t) * leaving[k] - t * arriving[k]),
  );
  return isRotation ? Vector.normalize(value, finish(a)) : value;
}
