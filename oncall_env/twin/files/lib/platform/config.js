// A service's JSON configuration.
"use strict";
const fs = require("node:fs");

const LEVELS = ["debug", "info", "warn", "error"];
const KINDS = {
  "a string": (value) => typeof value === "string",
  "an integer": Number.isInteger,
  "true or false": (value) => typeof value === "boolean",
};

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

module.exports = (path, sections) => {
  const content = parse(path);
  const invalid = (key, expected) => new ConfigError(`${path}: ${key} must be ${expected}`);
  const get = (section, key, kind = "a string") => {
    const value = content?.[section]?.[key];
    if (value === undefined) throw new ConfigError(`${path}: missing required key ${section}.${key}`);
    if (!KINDS[kind](value)) throw invalid(`${section}.${key}`, kind);
    return value;
  };
  const upTo = (most, section, key) => {
    const value = get(section, key, "an integer");
    if (value < 1 || value > most) throw invalid(`${section}.${key}`, `between 1 and ${most}`);
    return value;
  };
  const endpoint = (section) => ({ port: upTo(65535, section, "port"), host: get(section, "host") });
  const peer = (section) => {
    const text = get(section, "url");
    try {
      const url = new URL(text);
      const secure = url.protocol === "https:";
      return { label: get(section, "name"), host: url.hostname, port: +url.port || (secure ? 443 : 80), secure };
    } catch (error) {
      throw error instanceof ConfigError ? error : invalid(`${section}.url`, "a URL");
    }
  };
  const dependencies = {
    database: (s) => ({
      label: "postgres",
      ...endpoint(s),
      database: get(s, "name"),
      user: get(s, "user"),
      password: get(s, "password"),
    }),
    cache: (s) => ({ label: "redis", ...endpoint(s), password: get(s, "password") }),
    upstream: (s) => ({ ...peer(s), token: get(s, "token") }),
    partner: (s) => ({ ...peer(s), unchecked: !get(s, "verify_tls", "true or false") }),
    api: peer,
  };
  const has = (section) => sections.includes(section);

  const level = get("logging", "level").toLowerCase();
  if (!LEVELS.includes(level)) throw invalid("logging.level", `one of ${LEVELS.join(", ")}`);
  const listen = has("server") && endpoint("server");
  const port = Number(process.env.PORT);
  if (listen && Number.isInteger(port) && port > 0 && port < 65536) listen.port = port;
  if (has("pool")) upTo(256, "pool", "processes");
  if (has("response_cache") && get("response_cache", "enabled", "true or false")) {
    get("response_cache", "max_entries", "an integer");
  }
  return {
    listen,
    level,
    log: get("logging", "file"),
    token: has("auth") && get("auth", "required", "true or false") ? get("auth", "token") : null,
    sessions: has("sessions") && get("sessions", "directory"),
    dependencies: sections
      .filter((section) => section in dependencies)
      .map((section) => ({ section, ...dependencies[section](section) })),
  };
};
