// The side panel's results: for the clips and for the range of motion, the worst errors and then
// the findings. Each is a button that leads to its frame.

function listResults({ results, panes, subjects }, onChoose) {
  const roleOf = ({ pane }) => (subjects > 1 ? panes[pane].role : null);
  const connect = (button, frame) => {
    button.addEventListener("click", () => {
      forgetChosenResult();
      button.setAttribute("aria-current", "true");
      onChoose(frame);
    });
  };
  for (const { title, note, worst, findings } of results) {
    const nothing = findings.length ? null : "The check found nothing.";
    const group = addFromTemplate(byId("results"), "group", { heading: title, note, nothing });
    for (const frame of worst) {
      const label = roleOf(frame) ? `Worst, ${roleOf(frame).toLowerCase()}` : "Worst error";
      const texts = { label, figure: percent(frame.error) };
      connect(addFromTemplate(group.querySelector(".overall"), "worst", texts), frame);
    }
    for (const finding of findings) {
      const { kind, summary, left } = finding;
      const button = addFromTemplate(group, "finding", {
        kind: [roleOf(finding), kind].filter(Boolean).join(": "),
        summary,
        left: left && describeWhatIsLeft(left),
      });
      button.dataset.kind = kind;
      button.classList.toggle("cured", Boolean(left?.cured));
      connect(button, finding);
    }
  }
}

function forgetChosenResult() {
  byId("results").querySelector("[aria-current]")?.removeAttribute("aria-current");
}

function describeWhatIsLeft({ cured, joint, error }) {
  if (error === undefined) return cured ? "After: gone." : "After: still there.";
  return `After: ${percent(error)} is left at ${joint}.`;
}
