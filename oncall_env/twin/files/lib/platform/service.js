// The site's own services: the application, the backend that it calls, and the worker.
"use strict";
const { once } = require("node:events");
const fs = require("node:fs");
const call = require("./dependencies.js");

const DESCRIPTORS_AT_PEAK = 64;
const LEAKS_PER_REQUEST = 15;

function takePidFile(path) {
  const earlier = fs.existsSync(path) && /^\s*(\d+)\s*$/.exec(fs.readFileSync(path, "utf8"))?.[1];
  // Like many servers, it trusts any process that has the pid.
  if (earlier && +earlier !== process.pid && fs.existsSync(`/proc/${earlier}`)) {
    throw new Error(`already running as pid ${earlier}, says ${path}`);
  }
  fs.rmSync(path, { force: true });
  fs.writeFileSync(path, `${process.pid}\n`);
}

class Service {
  requests = 0;
  failingSince = 0;
  leaked = [];

  constructor(build, path) {
    this.build = build;
    this.config = require("./config.js")(path, build);
    this.log = require("./log.js")(this.config.log, build.style);
    this.log.say("info", `starting ${build.name}`, { version: build.version, config: path });
  }

  async start() {
    const { listen, level } = this.config;
    if (listen) {
      const server = require("node:http").createServer((request, response) => this.serve(request, response));
      await once(server.listen(listen.port, listen.host), "listening");
      server.on("error", () => {});
      takePidFile(this.build.pid_file);
    }
    const failure = await this.failure();
    if (failure?.unreachable) this.exit(`${this.build.phrases["cannot start"]}: ${failure.message}`);
    const ready = listen ? `listening on ${listen.host}:${listen.port}` : "waiting for jobs";
    this.log.say("info", ready, { log_level: level });
    require("node:child_process").spawnSync("systemd-notify", ["--ready"], { stdio: "ignore" });
    this.log.blocks = true;
    setInterval(() => this.check(), 5000);
    setInterval(() => this.report(), 60_000);
    // This signal stands for a minute that has passed.
    process.on("SIGURG", () => this.report(60));
    if (level === "debug") setInterval(() => this.dump(), 250);
  }

  exit(message) {
    this.log.blocks = false;
    this.log.say("fatal", message);
    process.exit(1);
  }

  // One round of its work. Returns what the database answered.
  async work(query = this.build.resource ? `select id::int from "${this.build.resource}" limit 1` : "select 1") {
    let rows;
    if (this.config.listen) this.claimDescriptors();
    for (const dependency of this.config.dependencies) rows = (await call(dependency, query)) ?? rows;
    if (this.config.sessions) this.storeSession();
    return rows;
  }

  failure() {
    return this.work().then(
      () => null,
      (error) => error,
    );
  }

  // Its few real users stand for many, so it takes as many descriptors as those would.
  claimDescriptors() {
    const held = [];
    try {
      do held.push(fs.openSync("/dev/null"));
      while (held.length < DESCRIPTORS_AT_PEAK - 16);
    } catch (error) {
      throw new Error(`connect ${error.code}: too many open files`);
    } finally {
      held.forEach((fd) => fs.closeSync(fd));
    }
  }

  storeSession() {
    const path = `${this.config.sessions}/sess_${Math.random().toString(16).slice(2, 14)}`;
    try {
      fs.writeFileSync(path, "", { mode: 0o600 });
      fs.unlinkSync(path);
    } catch (error) {
      throw new Error(`session store: ${error}`);
    }
  }

  // The backend closes each of these, and nothing here ever does.
  leakSockets() {
    const backend = this.config.dependencies.find(({ section }) => section === "upstream");
    for (let count = this.build.socket_leak * LEAKS_PER_REQUEST; count > 0; count--) {
      const socket = require("node:net").connect({ port: backend.port, host: backend.host, allowHalfOpen: true });
      socket.on("error", () => {}).resume().write("\0\r\n\r\n");
      this.leaked.push(socket);
    }
  }

  async serve(request, response) {
    const began = Date.now();
    await once(request.resume(), "end").catch(() => {}); // an upload is read, and thrown away
    const [status, body] = await this.respond(request, request.url.split("?")[0]);
    response.writeHead(status, { "Content-Type": "application/json" }).end(`${JSON.stringify(body)}\n`);
    this.requests++;
    if (["debug", "info"].includes(this.config.level)) {
      const fields = { req: Math.random().toString(16).slice(2, 10), status, ms: Date.now() - began };
      this.log.record(status < 500 ? "info" : "error", `${request.method} ${request.url}`, fields);
    }
  }

  async respond({ method, headers }, path) {
    const { name, resource, version, health_paths: healthPaths } = this.build;
    const isApi = resource && path.startsWith(`/api/${resource}`);
    if (this.config.token !== null && headers.authorization !== `Bearer ${this.config.token}`) {
      return [401, { error: "invalid bearer token" }];
    }
    if (path !== "/" && !healthPaths.includes(path) && !isApi) return [404, { error: "not found", path }];
    try {
      const query =
        method === "POST"
          ? `insert into "${resource}" (body) values ('{}') returning id::int`
          : `select id::int from "${resource}" order by id desc limit 1`;
      const rows = await this.work(resource ? query : undefined);
      if (this.build.socket_leak) this.leakSockets();
      const detail = isApi ? { [resource]: rows } : { version, uptime_s: Math.floor(process.uptime()) };
      return [200, { status: "ok", service: name, ...detail }];
    } catch (error) {
      this.log.say("error", `${this.build.phrases["request failed"]}: ${error.message}`);
      if (healthPaths.includes(path)) return [503, { status: "unavailable", service: name }];
      return [500, { error: "internal server error" }];
    }
  }

  async check(secondsPassed = 0) {
    const failure = await this.failure();
    // A minute that passed while the log was blocked says nothing of a failure that began since.
    if (Date.now() - this.log.blockedAt < 5000) secondsPassed = 0;
    if (!(failure?.unreachable && this.config.listen)) this.failingSince = 0;
    else this.failingSince = (this.failingSince || Date.now()) - 1000 * secondsPassed;
    const seconds = this.failingSince && Math.floor((Date.now() - this.failingSince) / 1000);
    const { patience, phrases } = this.build;
    if (seconds >= patience) this.exit(`${phrases["giving up"]} after ${seconds}s: ${failure.message}`);
    return failure;
  }

  async report(secondsPassed) {
    const failure = await this.check(secondsPassed);
    const memory = { rss_mb: process.memoryUsage.rss() >> 20, uptime_s: Math.floor(process.uptime()) };
    if (failure) this.log.say("warn", failure.message);
    else this.log.say("info", "stats", { requests: this.requests, ...memory });
    this.requests = 0;
  }

  dump() {
    const fields = { bytes: 977_000, payload: "7b2269".repeat(32) };
    this.log.record("debug", "dumping request and response bodies", fields, Math.ceil(this.build.debug_rate / 1200));
  }
}

module.exports = (build, { config }) => new Service(build, config).start();
