// The room in 3D. Walls between the camera and the floor are cut away as it turns.

const SHADOW_PIXELS = 2048;
const HALF_FIELD = 0.26;
const TINTS = { none: [0, 0, 0, 0], faulty: [0.84, 0.16, 0.16, 0.65], chosen: [0.18, 0.5, 0.9, 0.5] };

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

// Right, up and back, for looking along a bearing and down by a pitch.
function axesOf(bearing, pitch) {
  const right = [Math.sin(bearing), -Math.cos(bearing), 0];
  const back = [-Math.cos(bearing) * Math.cos(pitch), -Math.sin(bearing) * Math.cos(pitch), Math.sin(pitch)];
  return [right, cross(back, right), back];
}

// A column-major matrix from its rows, each a direction, a factor, and what to add at the point `zero`.
function matrixOf(zero, rows) {
  const full = rows.map(([axis, factor, constant]) => [...along([0, 0, 0], axis, factor), constant - factor * dot(axis, zero)]);
  return [0, 1, 2, 3].flatMap((column) => full.map((row) => row[column]));
}

class RoomView {
  constructor(canvas, gl, scene, onChoose) {
    Object.assign(this, { canvas, gl, scene, onChoose, objects: [], chosen: null });
    this.radius = Math.hypot(...scene.extent) / 2 + 0.3;
    this.prepare();
    this.reset();
    listen(canvas, this);
    new ResizeObserver(() => this.redraw()).observe(canvas);
    // A browser takes the GPU from the oldest views when a conversation holds many.
    canvas.addEventListener("webglcontextlost", (event) => event.preventDefault());
    canvas.addEventListener("webglcontextrestored", () => {
      this.prepare();
      this.show(this.objects);
    });
  }

  prepare() {
    const { gl, scene, radius } = this;
    [this.flat, this.lit] = [FLAT_SHADER, LIT_SHADER].map((source) => this.program(source));
    this.arrays = scene.meshes.map((mesh) => {
      const array = gl.createVertexArray();
      gl.bindVertexArray(array);
      gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
      gl.bufferData(gl.ARRAY_BUFFER, mesh.corners, gl.STATIC_DRAW);
      for (const place of [0, 1, 2]) {
        gl.enableVertexAttribArray(place);
        gl.vertexAttribPointer(place, 3, gl.FLOAT, false, 36, 12 * place);
      }
      return array;
    });
    this.lights = [axesOf(scene.bearing - 1.08, 0.96), axesOf(0, Math.PI / 2)].map(([right, up, back], slot) => {
      const rows = [[right, 1 / radius, 0], [up, 1 / radius, 0], [back, -1 / radius, 0], [back, 0, 1]];
      return { back, matrix: matrixOf([0, 0, scene.extent[2] / 2], rows), target: this.depthTarget(slot, slot === 0) };
    });
    gl.enable(gl.DEPTH_TEST);
    gl.blendFunc(gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA);
  }

  program(fragmentSource) {
    const { gl } = this;
    const program = gl.createProgram();
    for (const [type, source] of [[gl.VERTEX_SHADER, VERTEX_SHADER], [gl.FRAGMENT_SHADER, fragmentSource]]) {
      const shader = gl.createShader(type);
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
    }
    gl.linkProgram(program);
    if (!gl.getProgramParameter(program, gl.LINK_STATUS)) throw new Error(gl.getProgramInfoLog(program));
    const names = "camera pose tint opacity radius sun sky sunDepth skyDepth towardsSun wallNormal".split(" ");
    return { program, ...Object.fromEntries(names.map((name) => [name, gl.getUniformLocation(program, name)])) };
  }

  depthTarget(slot, compares) {
    const { gl } = this;
    const [texture, target] = [gl.createTexture(), gl.createFramebuffer()];
    gl.activeTexture(gl.TEXTURE0 + slot);
    gl.bindTexture(gl.TEXTURE_2D, texture);
    gl.texStorage2D(gl.TEXTURE_2D, 1, gl.DEPTH_COMPONENT24, SHADOW_PIXELS, SHADOW_PIXELS);
    const filter = compares ? gl.LINEAR : gl.NEAREST;
    const settings = [
      [gl.TEXTURE_MIN_FILTER, filter],
      [gl.TEXTURE_MAG_FILTER, filter],
      [gl.TEXTURE_WRAP_S, gl.CLAMP_TO_EDGE],
      [gl.TEXTURE_WRAP_T, gl.CLAMP_TO_EDGE],
      [gl.TEXTURE_COMPARE_MODE, compares ? gl.COMPARE_REF_TO_TEXTURE : gl.NONE],
    ];
    for (const setting of settings) gl.texParameteri(gl.TEXTURE_2D, ...setting);
    gl.bindFramebuffer(gl.FRAMEBUFFER, target);
    gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.DEPTH_ATTACHMENT, gl.TEXTURE_2D, texture, 0);
    return target;
  }

  show(objects) {
    this.objects = objects;
    const casters = [...objects.filter((body) => !body.wall), ...this.scene.shell.filter((body) => body.role === "obstacle")];
    for (const { target, matrix } of this.lights) {
      this.begin(target, SHADOW_PIXELS, SHADOW_PIXELS, this.flat, matrix);
      for (const body of casters) this.draw(this.flat, body, TINTS.none);
    }
    this.redraw();
  }

  choose(id) {
    this.chosen = id;
    this.redraw();
  }

  reset() {
    Object.assign(this, { bearing: this.scene.bearing, pitch: 0.65, nearer: 1, target: [0, 0, 0.25 * this.scene.extent[2]] });
    this.redraw();
  }

  drag(dx, dy, slides) {
    if (slides) {
      const [right] = axesOf(this.bearing, this.pitch);
      const metres = (2 * this.radius) / this.nearer / Math.min(this.canvas.clientWidth, this.canvas.clientHeight);
      const moved = along(along(this.target, right, -dx * metres), [-right[1], right[0], 0], dy * metres);
      this.target = moved.map((value) => clamp(value, -this.radius, this.radius));
    } else {
      this.bearing -= dx * 0.008;
      this.pitch = clamp(this.pitch + dy * 0.006, 0.03, Math.PI / 2);
    }
    this.redraw();
  }

  zoom(factor) {
    this.nearer = clamp(this.nearer * factor, 0.5, 4 * this.radius);
    this.redraw();
  }

  // The camera's matrix, and the bodies that are not cut away from where it stands.
  look() {
    const [right, up, back] = axesOf(this.bearing, this.pitch);
    const aspect = this.canvas.width / this.canvas.height;
    const focal = Math.min(aspect, 1.4 - (0.45 * this.scene.extent[2]) / this.radius) / Math.tan(HALF_FIELD);
    const distance = this.radius / Math.sin(HALF_FIELD) / this.nearer;
    const eye = along(this.target, back, distance);
    const [near, far] = [Math.max(distance - 3 * this.radius, distance / 20), distance + 3 * this.radius];
    const depth = [back, (far + near) / (near - far), (2 * far * near) / (near - far)];
    const isCut = (name) => {
      const [x, y, inwardX, inwardY] = this.scene.walls[name];
      return (eye[0] - x) * inwardX + (eye[1] - y) * inwardY < 0;
    };
    const bodies = [...this.scene.shell, ...this.objects].flatMap((body) => {
      if (body.role === "slope" && this.pitch > 1) return [];
      if (!body.wall || !isCut(body.wall) || body.id === this.chosen) return [body];
      return "stub" in body ? [{ ...body, mesh: body.stub }] : [];
    });
    return { matrix: matrixOf(eye, [[right, focal / aspect, 0], [up, focal, 0], depth, [back, -1, 0]]), bodies };
  }

  begin(target, width, height, shader, matrix, background = 1) {
    const { gl } = this;
    gl.bindFramebuffer(gl.FRAMEBUFFER, target);
    gl.viewport(0, 0, width, height);
    gl.clearColor(background, background, background, 1);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.useProgram(shader.program);
    gl.uniformMatrix4fv(shader.camera, false, matrix);
  }

  draw(shader, body, tint, glass = false) {
    const { gl } = this;
    const { opaque, triangles } = this.scene.meshes[body.mesh];
    const [first, count] = glass ? [opaque, triangles - opaque] : [0, opaque];
    if (!count) return;
    gl.bindVertexArray(this.arrays[body.mesh]);
    gl.uniform4fv(shader.pose, body.pose);
    gl.uniform4fv(shader.tint, tint);
    gl.drawArrays(gl.TRIANGLES, 3 * first, 3 * count);
  }

  redraw() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      if (this.canvas.clientWidth && this.canvas.clientHeight) this.paint();
    });
  }

  paint() {
    const { gl, canvas, lit, lights } = this;
    const density = Math.min(window.devicePixelRatio, 2);
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((size) => Math.round(size * density));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const { matrix, bodies } = this.look();
    this.begin(null, width, height, lit, matrix);
    gl.uniformMatrix4fv(lit.sun, false, lights[0].matrix);
    gl.uniformMatrix4fv(lit.sky, false, lights[1].matrix);
    gl.uniform3fv(lit.towardsSun, lights[0].back);
    gl.uniform1i(lit.skyDepth, 1);
    gl.uniform1f(lit.radius, this.radius);
    for (const glass of [false, true]) {
      if (glass) gl.enable(gl.BLEND);
      gl.uniform1f(lit.opacity, glass ? 0.45 : 1);
      for (const body of bodies) {
        gl.uniform3f(lit.wallNormal, ...(body.role === "wall" ? this.scene.walls[body.wall].slice(2) : [0, 0]), 0);
        this.draw(lit, body, TINTS[body.id === this.chosen ? "chosen" : body.faulty ? "faulty" : "none"], glass);
      }
    }
    gl.disable(gl.BLEND);
  }

  // Draws each body in a colour that is its number, and reads the one pixel under the pointer.
  click(x, y) {
    const { gl, canvas } = this;
    const box = canvas.getBoundingClientRect();
    const target = gl.createFramebuffer();
    gl.bindFramebuffer(gl.FRAMEBUFFER, target);
    const buffers = [[gl.RGBA8, gl.COLOR_ATTACHMENT0], [gl.DEPTH_COMPONENT24, gl.DEPTH_ATTACHMENT]].map(([format, use]) => {
      const buffer = gl.createRenderbuffer();
      gl.bindRenderbuffer(gl.RENDERBUFFER, buffer);
      gl.renderbufferStorage(gl.RENDERBUFFER, format, 1, 1);
      gl.framebufferRenderbuffer(gl.FRAMEBUFFER, use, gl.RENDERBUFFER, buffer);
      return buffer;
    });
    const { matrix, bodies } = this.look();
    this.begin(target, 1, 1, this.flat, matrix, 0);
    gl.viewport(Math.round(box.left - x), Math.round(y - box.bottom), box.width, box.height);
    bodies.forEach((body, place) => this.draw(this.flat, body, [((place + 1) & 255) / 255, ((place + 1) >> 8) / 255, 0, 1]));
    const pixel = new Uint8Array(4);
    gl.readPixels(0, 0, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, pixel);
    buffers.forEach((buffer) => gl.deleteRenderbuffer(buffer));
    gl.deleteFramebuffer(target);
    this.onChoose(bodies[pixel[0] + 256 * pixel[1] - 1]?.id ?? null);
  }
}
