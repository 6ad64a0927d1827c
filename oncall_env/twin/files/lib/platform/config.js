// A service's JSON configuration, as its build's table of settings types and bounds it.
"use strict";
const fs = require("node:fs");

const KINDS = {
  integer: ["an integer", Number.isInteger, Number],
  bool: ["true or false", (value) => typeof value === "boolean", (text) => text === "true"],
};
const TEXT = ["a string", (value) => typeof value === "string", String];

class ConfigError extends Error {
  name = "ConfigError";
}

function parse(path) {
  const text = fs.readFileSync(path, "utf8");
  try {
    return JSON.parse(text);
  } catch (error) {
    const lines = text.slice(0, /position (\d+)/.exec(error.message)?.[1] ?? text.length).split("\n");
    const place = `line ${lines.length} column ${lines.at(-1).length + 1}`;
    throw new SyntaxError(`${path} is not valid JSON: ${error.message.split(" in JSON")[0]}: ${place}`);
  }
}

// Returns what it must be, if it is not.
function expected(value, { type, accepts, scale }) {
  const [name, fits] = KINDS[type] ?? TEXT;
  const [low, high] = accepts.split("..");
  if (!fits(value)) return scale === 1 ? name : "a number";
  if (high && (value < +low || value > +high)) return `between ${low / scale} and ${high / scale}`;
  const choices = accepts.split("|");
  if (type === "enum" && !choices.includes(value.toLowerCase())) return `one of ${choices.join(", ")}`;
}

function read(path, settings) {
  const content = parse(path);
  const sections = {};
  for (const [ours, setting] of Object.entries(settings)) {
    const { spelling: name, scale } = setting;
    const [section, key] = ours.split(".");
    const written = name.split(".").reduce((within, part) => within?.[part], content);
    const given = scale !== 1 && typeof written === "number" ? Math.ceil(written * scale) : written;
    if (given === undefined && !setting.default) throw new ConfigError(`${path}: missing required key ${name}`);
    const value = given === undefined ? (KINDS[setting.type] ?? TEXT)[2](setting.default) : given;
    const problem = expected(value, setting);
    if (problem) throw new ConfigError(`${path}: ${name} must be ${problem}`);
    (sections[section] ??= {})[key] = value;
  }
  return sections;
}

function dependency(path, section, own, settings) {
  if (section === "database") return { section, label: "postgres", ...own, database: own.name };
  if (section === "cache") return { section, label: "redis", ...own };
  try {
    const url = new URL(own.url);
    const secure = url.protocol === "https:";
    const port = +url.port || (secure ? 443 : 80);
    return { section, ...own, label: own.name, host: url.hostname, port, secure, unchecked: own.verify_tls === false };
  } catch {
    throw new ConfigError(`${path}: ${settings[`${section}.url`].spelling} must be a URL`);
  }
}

module.exports = (path, build) => {
  const sections = read(path, build.settings);
  const { server: listen, logging, auth, sessions } = sections;
  const port = Number(process.env.PORT);
  if (listen && Number.isInteger(port) && port > 0 && port < 65536) listen.port = port;
  return {
    listen,
    level: logging.level.toLowerCase(),
    log: logging.file,
    token: auth?.required ? auth.token : null,
    sessions: sessions?.directory,
    dependencies: build.calls.map((section) => dependency(path, section, sections[section], build.settings)),
  };
};
