// A service's log. It is written synchronously, and a write to a full disk is tried again for ever.
"use strict";
const fs = require("node:fs");

function format(style, level, message, fields) {
  const time = new Date().toISOString();
  if (style === "JSON") return `${JSON.stringify({ time, level, msg: message, ...fields })}\n`;
  const pairs = Object.entries(fields).map(([key, value]) => ` ${key}=${value}`);
  const start =
    style === "LOGFMT"
      ? `ts=${time} level=${level} msg=${JSON.stringify(message)}`
      : `${time} ${level.toUpperCase().padEnd(5)} ${message}`;
  return `${start}${pairs.join("")}\n`;
}

module.exports = (path, style) => {
  const file = fs.openSync(path, "a", 0o640);
  const pause = new Int32Array(new SharedArrayBuffer(4));
  const log = {
    blocks: false, // until the service has started, a line that does not fit is dropped
    blockedAt: 0,
    record(level, message, fields = {}, copies = 1) {
      const line = Buffer.from(format(style, level, message, fields).repeat(copies));
      for (let tries = 0, written = 0; written < line.length; ) {
        try {
          written += fs.writeSync(file, line, written);
        } catch (error) {
          if (error.code !== "ENOSPC" || !log.blocks) return;
          const warning = `logger blocked: ${error.message} '${path}'`;
          if (tries++ % 50 === 0) fs.writeSync(2, format(style, "warn", warning, {}));
          Atomics.wait(pause, 0, 0, 100);
          log.blockedAt = Date.now();
        }
      }
    },
    // To the journal as well.
    say(level, message, fields = {}) {
      fs.writeSync(2, format(style, level, message, fields));
      log.record(level, message, fields);
    },
  };
  return log;
};
