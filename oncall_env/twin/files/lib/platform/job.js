// A one-off job: it keeps a log, and may hold a port.
"use strict";
const fs = require("node:fs");

const RUNNING_TIME = 9 * 3600;

module.exports = (build, { port }) => {
  const log = fs.openSync(build.log, "a", 0o640);
  if (port) {
    require("node:http")
      .createServer((request, response) => {
        response.writeHead(501).end(`${build.name}: no handler for ${request.method} ${request.url}\n`);
      })
      .listen(Number(port), "127.0.0.1");
  }
  const report = () => {
    const seconds = process.uptime();
    const message = build.message
      .replace("{count}", Math.floor(seconds * 40))
      .replace("{percent}", ((100 * seconds) / RUNNING_TIME).toFixed(1));
    const line = `${new Date().toISOString().slice(0, 19).replace("T", " ")} [${build.name}] ${message}\n`;
    fs.write(log, line.repeat(Math.ceil(build.log_rate / 2 / line.length)), () => {});
  };
  report();
  setInterval(report, 500);
};
