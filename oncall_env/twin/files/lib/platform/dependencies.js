// A service's calls to what it depends on.
"use strict";
const { once } = require("node:events");
const net = require("node:net");
const { lookup } = require("node:dns/promises");

const TIMEOUT_MS = 2000;
// A service gives up on a dependency that fails in one of these ways.
const UNREACHABLE = /ECONNREFUSED|ECONNRESET|EAI_AGAIN|ENOTFOUND|^HTTP 502/;

const SSL_REQUEST = Buffer.from([0, 0, 0, 8, 4, 210, 22, 47]);

process.env.RES_OPTIONS ??= "timeout:1 attempts:1";

let session, trust;

// It keeps one session, as logging in is slow. A pool would grow, so the server must also take a new caller.
async function database(socket, { user, password, database, host, port }, query) {
  socket.connect(port, host).write(SSL_REQUEST);
  await Promise.race([once(socket, "data"), once(socket, "end")]);
  if (!session) {
    const client = new (require("pg").Client)({ host, port, user, password, database });
    const opened = (session = client.connect().then(() => client));
    const forget = () => session === opened && (session = null);
    client.on("error", forget).on("end", forget);
    opened.catch(forget);
  }
  return (await (await session).query(query)).rows;
}

async function cache(socket, { host, port, password, db }) {
  socket.connect(port, host).write(`*2\r\n$4\r\nAUTH\r\n$${Buffer.byteLength(password)}\r\n${password}\r\n`);
  socket.write(`SELECT ${db}\r\nSET last_request ok EX 300\r\n`);
  let replies = "";
  for await (const chunk of socket) {
    const [login, selected, stored, rest] = (replies += chunk).split("\r\n");
    if (rest === undefined) continue;
    if (selected === "+OK" && stored === "+OK") return;
    throw new Error([password ? login : "+OK", selected, stored].find((each) => each !== "+OK").slice(1));
  }
  throw new Error(replies.split("\r\n")[0].slice(1) || "Connection terminated unexpectedly");
}

async function web(socket, { section, host, name, port, secure, unchecked, token }) {
  socket.connect(port, host);
  const tls = secure && require("node:tls");
  if (tls) trust ??= { secureContext: tls.createSecureContext(), ...(unchecked && { rejectUnauthorized: false }) };
  const stream = tls ? tls.connect({ socket, servername: name, ...trust }) : socket;
  const headers = { host: name, ...(token ? { authorization: `Bearer ${token}` } : {}) };
  const request = require("node:http").get({ createConnection: () => stream, path: "/health", headers });
  const [response] = await once(request, "response");
  let body = "";
  for await (const chunk of response) body += chunk;
  const status = response.statusCode;
  if (status === 200 && !body.includes('"service"')) throw new Error("unexpected response");
  if (status === 200) return;
  const detail = body.trim().slice(0, 120).replace(/^\{/, "(").replace(/\}$/, ")").replaceAll('"', "");
  const why = { 401: " Unauthorized (invalid bearer token)", 502: " Bad Gateway" }[status] ?? "";
  throw new Error(`HTTP ${status}${section === "partner" ? ` ${detail}` : why}`);
}

// Rejects with an error that is marked `unreachable`, or not.
module.exports = async (dependency, query) => {
  const socket = new net.Socket().on("error", () => {});
  let timer;
  try {
    const { address } = await lookup(dependency.host, { family: 4 });
    const late = new Promise((_, reject) => {
      timer = setTimeout(() => reject(new Error(`connect ETIMEDOUT ${address}:${dependency.port}`)), TIMEOUT_MS);
    });
    const call = { database, cache }[dependency.section] ?? web;
    return await Promise.race([call(socket, { ...dependency, host: address, name: dependency.host }, query), late]);
  } catch ({ message }) {
    const unreachable = dependency.section !== "partner" && UNREACHABLE.test(message);
    throw Object.assign(new Error(`${dependency.label}: ${message}`), { unreachable });
  } finally {
    clearTimeout(timer);
    setImmediate(() => socket.destroy());
  }
};
