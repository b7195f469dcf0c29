// Prints, as JSON, the codes of the errors that the Khronos validator finds in each file given.
const fs = require("fs");
const path = require("path");
const validator = require("gltf-validator");

async function errorsIn(file) {
  const read = (name) => new Uint8Array(fs.readFileSync(name));
  const report = await validator.validateBytes(read(file), {
    maxIssues: 0,
    externalResourceFunction: async (uri) =>
      read(path.join(path.dirname(file), decodeURIComponent(uri))),
  });
  const errors = report.issues.messages.filter((message) => message.severity === 0);
  return [...new Set(errors.map((message) => message.code))];
}

Promise.all(process.argv.slice(2).map(errorsIn)).then((all) => console.log(JSON.stringify(all)));
