// Small conveniences over the document. Text from a file only ever goes in as text.

const LOOK_NAMES = { natural: "the natural shape", dqs: "DQS" };

const byId = (id) => document.getElementById(id);
const percent = (share) => `${(100 * share).toFixed(2)}%`;

/** Appends a copy of a template to `parent`, with a text for each class. An empty one is hidden. */
function addFromTemplate(parent, id, texts = {}) {
  const element = parent.appendChild(byId(id).content.firstElementChild.cloneNode(true));
  setTexts(element, texts);
  return element;
}

function setTexts(element, texts) {
  for (const [name, text] of Object.entries(texts)) {
    Object.assign(element.querySelector(`.${name}`), { textContent: text ?? "", hidden: !text });
  }
}
