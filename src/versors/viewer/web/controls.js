// Ties the page's controls to a viewer.

const SLIDERS = ["twist", "bend", "direction"];
const UNEDITED = { twist: 0, bend: 0, direction: 0 };
const MEASURE_EVERY_MS = 250; // while playing, because reading vertices back stalls the GPU

class Controls {
  playing = false;
  drawPending = false;
  playedAt = null;
  measuredAt = -Infinity;

  constructor(viewer) {
    this.viewer = viewer;
    this.connectPanes();
    this.connectPlayback();
    this.connectDisplay();
    this.connectJoints();
    this.connectResults();
    this.connectPointer();
    new ResizeObserver(() => this.requestDraw()).observe(byId("stage"));
    this.requestDraw();
  }

  /** Run `change` on each event, and then draw. */
  on(element, type, change, options) {
    const listener = (event) => {
      change(event);
      this.requestDraw();
    };
    element.addEventListener(type, listener, options);
  }

  connectPanes() {
    const { scene, panes } = this.viewer;
    if (scene.title) document.title = scene.title;
    this.captions = scene.panes.map(({ role, title, method }, k) => {
      const caption = addFromTemplate(byId("captions"), "caption", { role, title });
      const menu = caption.querySelector(".method");
      Object.assign(menu, { value: method, hidden: !panes[k].reference });
      this.on(menu, "change", () => (panes[k].figure.method = menu.value));
      return caption;
    });
  }

  connectPlayback() {
    const { viewer } = this;
    viewer.scene.clips.forEach(({ name }, k) => byId("clip").add(new Option(name, k)));
    byId("clip").add(new Option("Rest pose", ""));
    this.on(byId("clip"), "change", ({ target }) => {
      viewer.chooseClip(target.value === "" ? null : Number(target.value));
    });
    this.on(byId("play"), "click", () => (this.playing = !this.playing));
    this.on(byId("time"), "input", ({ target }) => {
      this.playing = false;
      viewer.time = target.valueAsNumber;
    });
    this.on(document, "keydown", (event) => {
      if (event.code !== "Space" || event.target !== document.body) return;
      event.preventDefault();
      this.playing = !this.playing;
    });
  }

  connectDisplay() {
    const { viewer } = this;
    this.on(byId("heat"), "change", ({ target }) => (viewer.showHeat = target.checked));
    this.on(byId("skeleton"), "change", ({ target }) => (viewer.showSkeleton = target.checked));
    this.on(byId("fit"), "click", () => viewer.camera.frame(viewer.bounds));
    byId("heat").disabled = byId("legend").hidden = !viewer.measures;
    const looks = new Set(viewer.panes.map(({ aim }) => LOOK_NAMES[aim?.look]).filter(Boolean));
    byId("look").textContent = looks.size > 1 ? "each one's own look" : [...looks].join();
    const colors = HEAT_RAMP.map((color) => `rgb(${color})`);
    byId("ramp").style.background = `linear-gradient(to right, ${colors})`;
    colors.forEach((_, k) => {
      const tick = byId("ticks").appendChild(document.createElement("span"));
      tick.textContent = `${Number(((100 * viewer.hottest * k) / (colors.length - 1)).toFixed(2))}%`;
    });
  }

  connectJoints() {
    const { viewer } = this;
    const rig = viewer.menuRig;
    const offered = new Set(rig.joints);
    const nodes = rig.order.filter((node) => offered.has(node));
    for (const node of nodes) byId("joint").add(new Option(rig.names[node], node));
    const worst = viewer.scene.results[0].worst.find(({ node }) => offered.has(node));
    viewer.joint = worst?.node ?? nodes[1] ?? nodes[0] ?? null;
    byId("posing").disabled = viewer.joint === null;
    this.on(byId("joint"), "change", ({ target }) => (viewer.joint = Number(target.value)));
    for (const name of SLIDERS) {
      this.on(byId(name), "input", ({ target }) => {
        const edit = viewer.edits.get(viewer.joint) ?? UNEDITED;
        viewer.edits.set(viewer.joint, { ...edit, [name]: target.valueAsNumber });
      });
    }
    this.on(byId("reset"), "click", () => viewer.edits.clear());
  }

  connectResults() {
    listResults(this.viewer.scene, (frame) => {
      this.playing = false;
      this.viewer.showFinding(frame);
      this.requestDraw();
    });
  }

  connectPointer() {
    const { viewer } = this;
    const { camera, overlay } = viewer;
    const surface = byId("overlay");
    const pointers = new Map();
    const placeOf = (event) => [event.offsetX, event.offsetY];
    let travelled = 0;
    surface.addEventListener("pointerdown", (event) => {
      surface.setPointerCapture(event.pointerId);
      pointers.set(event.pointerId, placeOf(event));
      travelled = 0;
    });
    surface.addEventListener("pointermove", (event) => {
      const [from, to] = [pointers.get(event.pointerId), placeOf(event)];
      if (!from) return;
      const other = [...pointers.values()].find((place) => place !== from);
      pointers.set(event.pointerId, to);
      travelled += Vector.length(Vector.subtract(to, from));
      const [dx, dy] = Vector.scale(Vector.subtract(to, from), 1 / surface.clientHeight);
      if (other) {
        const [before, after] = [from, to].map((p) => Vector.length(Vector.subtract(p, other)) + 1);
        camera.dolly(before / after);
        camera.pan(dx / 2, dy / 2, viewer.aspect);
      } else if (event.shiftKey || event.buttons & 6) camera.pan(dx, dy, viewer.aspect);
      else camera.orbit(dx, dy);
      this.requestDraw();
    });
    surface.addEventListener("lostpointercapture", (event) => pointers.delete(event.pointerId));
    surface.addEventListener("contextmenu", (event) => event.preventDefault());
    this.on(surface, "click", (event) => {
      if (travelled < 4) viewer.joint = overlay.pick(placeOf(event)) ?? viewer.joint;
    });
    const zoom = (event) => {
      event.preventDefault();
      camera.dolly(Math.exp(event.deltaY * (event.deltaMode ? 0.04 : 0.0015)));
    };
    this.on(surface, "wheel", zoom, { passive: false });
  }

  requestDraw() {
    if (!this.drawPending) requestAnimationFrame((now) => this.draw(now));
    this.drawPending = true;
  }

  draw(now) {
    const { viewer } = this;
    const { start, end } = viewer.span;
    this.drawPending = false;
    if (viewer.gl.isContextLost()) return;
    this.playing &&= end > start;
    if (this.playing) {
      const elapsed = (now - (this.playedAt ?? now)) / 1000;
      viewer.time = start + ((viewer.time - start + elapsed) % (end - start));
      this.requestDraw();
    }
    this.playedAt = this.playing ? now : null;
    viewer.draw();
    if (!this.playing || now - this.measuredAt > MEASURE_EVERY_MS) {
      this.measuredAt = now;
      this.showCaptions();
    }
    this.showState();
  }

  showCaptions() {
    const { panes, clip, hottest, scene } = this.viewer;
    panes.forEach((pane, k) => {
      const caption = this.captions[k];
      const [wanted, played] = [scene.clips, pane.figure.rig.clips].map((clips) => clips[clip]);
      const notes = [
        pane.lacks(clip) && `It has no clip “${wanted.name}”, so it is at rest.`,
        played?.name && played.name !== wanted.name && `Playing “${played.name}”.`,
      ];
      setTexts(caption, { note: notes.filter(Boolean).join(" ") });
      const label = caption.querySelector(".error");
      label.hidden = !pane.isMeasured(clip);
      if (label.hidden) return;
      const error = pane.largestError();
      label.classList.toggle("over", error > pane.aim.tolerance);
      label.classList.toggle("far", error > hottest / 4);
      setTexts(label, { figure: percent(error), look: LOOK_NAMES[pane.aim.look] });
    });
  }

  showState() {
    const { viewer } = this;
    const { start, end } = viewer.span;
    // Assigning to an open menu would close it or move its highlight.
    for (const [id, value] of [
      ["clip", viewer.clip],
      ["joint", viewer.joint],
    ]) {
      if (byId(id).value !== String(value ?? "")) byId(id).value = value ?? "";
    }
    Object.assign(byId("time"), {
      min: start,
      max: end,
      value: viewer.time,
      disabled: end <= start,
    });
    Object.assign(byId("play"), { ariaPressed: String(this.playing), disabled: end <= start });
    byId("clock").value = `${viewer.time.toFixed(2)} / ${end.toFixed(2)} s`;
    byId("heat").checked = viewer.showHeat;
    byId("legend").classList.toggle("off", !viewer.showHeat);
    byId("skeleton").checked = viewer.showSkeleton;
    byId("reset").disabled = !viewer.edits.size;
    for (const name of SLIDERS) {
      const degrees = (viewer.edits.get(viewer.joint) ?? UNEDITED)[name];
      byId(name).value = degrees;
      byId(`${name}-degrees`).value = `${degrees}°`;
    }
    document.body.dataset.state = "ready";
  }
}
