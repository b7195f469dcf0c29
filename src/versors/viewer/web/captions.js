// The text over each pane: its name, its skinning method, its error, and anything unusual.

const LOST_RULES = "Its helper bones do not follow, since another program dropped their rules.";

class Captions {
  constructor(viewer, changed) {
    this.viewer = viewer;
    this.elements = viewer.scene.panes.map(({ role, title, method }, k) => {
      const { figure, reference } = viewer.panes[k];
      const texts = role ? { role, title } : { role: title, title: null };
      const caption = addFromTemplate(byId("captions"), "caption", texts);
      const menu = Object.assign(caption.querySelector(".method"), {
        value: method,
        hidden: !reference,
      });
      menu.addEventListener("change", () => {
        figure.method = menu.value;
        changed();
      });
      return caption;
    });
  }

  visibleLines() {
    const lines = byId("captions").querySelectorAll(".role, .title, .error, .note");
    return [...lines].filter((line) => line.offsetParent);
  }

  showPanes() {
    const { panes, shownPanes } = this.viewer;
    panes.forEach((pane, k) => (this.elements[k].hidden = !shownPanes.includes(pane)));
  }

  /** This reads vertices back, which stalls the GPU. */
  showFigures() {
    const { panes, clip, hottest } = this.viewer;
    panes.forEach((pane, k) => {
      const caption = this.elements[k];
      setTexts(caption, { note: this.notesOf(pane).filter(Boolean).join(" ") });
      const label = caption.querySelector(".error");
      label.hidden = !pane.isMeasured(clip);
      if (label.hidden) return;
      const error = pane.largestError();
      label.classList.toggle("over", error > pane.aim.tolerance);
      label.classList.toggle("far", error > hottest / 4);
      setTexts(label, { figure: percent(error), look: LOOK_NAMES[pane.aim.look] });
    });
  }

  notesOf(pane) {
    const { viewer } = this;
    const { clip } = viewer;
    const { rig } = pane.figure;
    const [wanted, played] = [viewer.scene.clips[clip], rig.clips[clip]];
    const byHand = viewer.turns().size > 0;
    const up = rig.upIn(clip);
    const axis = up.findIndex(Boolean);
    return [
      pane.lacks(clip) && `It has no clip “${wanted.name}”, so it is at rest.`,
      played?.name && played.name !== wanted.name && `Playing “${played.name}”.`,
      byHand && "Posed by hand.",
      rig.rulesLost && (byHand || played?.baked === false) && LOST_RULES,
      up[1] < 1 && `Shown with ${up[axis] < 0 ? "−" : ""}${"XYZ"[axis]} up.`,
    ];
  }
}
