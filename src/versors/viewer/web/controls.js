// Ties the page's controls to a viewer.

const SLIDERS = ["twist", "bend", "direction"];
/** The checkboxes, and the viewer's property for each. */
const SWITCHES = {
  heat: "showHeat",
  skeleton: "showSkeleton",
  wireframe: "showWireframe",
  contacts: "showContacts",
};
const UNEDITED = { twist: 0, bend: 0, direction: 0 };
const MEASURE_EVERY_MS = 250; // while playing, because reading vertices back stalls the GPU

class Controls {
  playing = false;
  drawPending = false;
  playedAt = null;
  measuredAt = -Infinity;

  constructor(viewer) {
    this.viewer = viewer;
    this.captions = new Captions(viewer, () => this.requestDraw());
    if (viewer.scene.title) document.title = viewer.scene.title;
    this.connectPlayback();
    this.connectDisplay();
    this.connectJoints();
    this.connectResults();
    connectPointer(byId("overlay"), viewer, () => this.requestDraw());
    connectKeyboard(this);
    new ResizeObserver(() => this.requestDraw()).observe(byId("stage"));
    this.requestDraw();
  }

  /** Run `change` on each event, and then draw. */
  on(element, type, change) {
    element.addEventListener(type, (event) => {
      change(event);
      this.requestDraw();
    });
  }

  connectPlayback() {
    const { viewer } = this;
    viewer.scene.clips.forEach(({ name }, k) => byId("clip").add(new Option(name, k)));
    byId("clip").add(new Option("Rest pose", ""));
    this.on(byId("clip"), "change", ({ target }) => {
      forgetChosenResult();
      viewer.chooseClip(target.value === "" ? null : Number(target.value));
    });
    this.on(byId("play"), "click", () => (this.playing = !this.playing));
    this.on(byId("time"), "input", ({ target }) => {
      this.playing = false;
      viewer.time = target.valueAsNumber;
    });
  }

  connectDisplay() {
    const { viewer } = this;
    for (const [id, property] of Object.entries(SWITCHES)) {
      this.on(byId(id), "change", ({ target }) => (viewer[property] = target.checked));
    }
    this.on(byId("fit"), "click", () => viewer.fitView());
    this.on(byId("flip"), "click", () => viewer.flip());
    this.on(byId("both"), "click", () => (viewer.alone = null));
    this.on(byId("save"), "click", () => savePicture(viewer, this.captions));
    const useful = {
      heat: viewer.measures,
      wireframe: viewer.figures.some((figure) => figure.count),
      contacts: viewer.scene.rigs.some(({ clips }) => clips.some((clip) => clip?.contacts.length)),
    };
    for (const id in useful) byId(id).parentElement.hidden = !useful[id];
    byId("flip").hidden = viewer.panes.length < 2;
    byId("legend").hidden = !viewer.measures;
    this.fillLegend();
  }

  fillLegend() {
    const { viewer } = this;
    const looks = new Set(viewer.panes.map(({ aim }) => LOOK_NAMES[aim?.look]).filter(Boolean));
    byId("look").textContent = looks.size > 1 ? "each one's own look" : [...looks].join();
    const colors = HEAT_RAMP.map((color) => `rgb(${color})`);
    byId("ramp").style.background = `linear-gradient(to right, ${colors})`;
    colors.forEach((_, k) => {
      const tick = byId("ticks").appendChild(document.createElement("span"));
      const share = (viewer.hottest * k) / (colors.length - 1);
      tick.textContent = `${parseFloat(percent(share))}%`;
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
      this.captions.showFigures();
    }
    this.captions.showPanes();
    this.showState();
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
    for (const [id, property] of Object.entries(SWITCHES)) byId(id).checked = viewer[property];
    byId("legend").classList.toggle("off", !viewer.showHeat);
    byId("both").hidden = !viewer.alone || viewer.panes.length < 2;
    byId("reset").disabled = !viewer.edits.size;
    for (const name of SLIDERS) {
      const degrees = (viewer.edits.get(viewer.joint) ?? UNEDITED)[name];
      byId(name).value = degrees;
      byId(`${name}-degrees`).value = `${degrees}°`;
    }
    document.body.dataset.state = "ready";
  }
}
