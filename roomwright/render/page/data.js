// Unpacks what viewer_data.py packs.

const CREASE = Math.cos((42 * Math.PI) / 180);
const MOST_NEIGHBOURS = 24;

async function unpack(text) {
  const packed = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  let read = bytes.indexOf(10) + 1;
  const scene = JSON.parse(new TextDecoder().decode(bytes.subarray(0, read)));
  const next = (Type, count) => new Type(bytes.slice(read, (read += count * Type.BYTES_PER_ELEMENT)).buffer);
  for (const mesh of scene.meshes) {
    const indices = next(Int32Array, 3 * mesh.triangles);
    for (let n = 1; n < indices.length; n++) indices[n] += indices[n - 1];
    const points = Float32Array.from(next(Uint16Array, 3 * mesh.vertices), (q, n) => mesh.low[n % 3] + q * mesh.step[n % 3]);
    mesh.corners = cornersOf(points, next(Uint8Array, 3 * mesh.vertices), indices);
  }
  return scene;
}

const minus = (a, b) => [a[0] - b[0], a[1] - b[1], a[2] - b[2]];
const along = (a, b, times) => [a[0] + b[0] * times, a[1] + b[1] * times, a[2] + b[2] * times];
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
const unit = (a) => along([0, 0, 0], a, 1 / (Math.hypot(...a) || 1));

// A position, a normal and a colour for each corner. Normals are smooth except across creases.
function cornersOf(points, colours, indices) {
  const point = (corner) => points.subarray(3 * indices[corner], 3 * indices[corner] + 3);
  const areas = [];
  const around = Array.from({ length: points.length / 3 }, () => []);
  for (let n = 0; n < indices.length; n += 3) {
    for (let corner = n; corner < n + 3; corner++) around[indices[corner]].push(areas.length);
    areas.push(cross(minus(point(n + 1), point(n)), minus(point(n + 2), point(n))));
  }
  const normals = areas.map(unit);
  const corners = new Float32Array(9 * indices.length);
  indices.forEach((vertex, corner) => {
    const own = Math.floor(corner / 3);
    const faces = around[vertex].length > MOST_NEIGHBOURS ? [own] : around[vertex];
    const smooth = faces.filter((face) => dot(normals[face], normals[own]) > CREASE);
    corners.set(point(corner), 9 * corner);
    corners.set(unit(smooth.reduce((sum, face) => along(sum, areas[face], 1), [0, 0, 0])), 9 * corner + 3);
    corners.set(colours.subarray(3 * vertex, 3 * vertex + 3), 9 * corner + 6);
  });
  return corners;
}
