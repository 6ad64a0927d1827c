// What each of the host's bundles runs. A bundle passes its build, which says what kind of program it is.
"use strict";
const fs = require("node:fs");
const path = require("node:path");

function die(message, status = 1) {
  fs.writeSync(2, `${message}\n`);
  process.exit(status);
}

// Debian's node also looks in /usr/share/nodejs, where npm keeps packages of its own.
function load(script, name, version) {
  const folders = require.main.paths.map((folder) => path.join(folder, name));
  const folder = folders.find((each) => fs.existsSync(`${each}/index.js`));
  const found = folder && /^\/\*! (\S+) v(\S+)/.exec(fs.readFileSync(`${folder}/index.js`, "utf8"));
  if (found?.[1] !== name) {
    throw new Error(`Cannot find module '${name}'\nRequire stack:\n- ${script}\n  code: 'MODULE_NOT_FOUND'`);
  }
  if (parseInt(found[2]) !== parseInt(version)) {
    throw new Error(`${name}@${found[2]} does not satisfy ^${version}, which ${script} was built for`);
  }
  require(folder);
}

module.exports = (encoded) => {
  process.on("uncaughtException", (error) => {
    const call = error.syscall === "open" && /readFileSync/.test(error.stack);
    die(`${error}${call ? "\n    at Object.readFileSync (node:fs)" : ""}\nNode.js ${process.version}`);
  });
  const build = JSON.parse(Buffer.from(encoded, "base64"));
  for (const [name, version] of build.requires ?? []) load(require.main.filename, name, version);
  const { values } = require("node:util").parseArgs({
    strict: false,
    options: { config: { type: "string" }, port: { type: "string" } },
  });
  if (build.kind === "service" && !values.config) die(`usage: ${build.name} --config FILE`, 2);
  require(`./${build.kind}.js`)(build, values);
};
