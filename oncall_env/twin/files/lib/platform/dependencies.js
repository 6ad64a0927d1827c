// A service's calls to what it depends on. Each opens a connection of its own.
"use strict";
const { once } = require("node:events");
const net = require("node:net");
const { lookup } = require("node:dns/promises");

const TIMEOUT_MS = 2000;
// A service gives up on a dependency that fails in one of these ways.
const UNREACHABLE = /ECONNREFUSED|ECONNRESET|EAI_AGAIN|ENOTFOUND|^HTTP 502/;

process.env.RES_OPTIONS ??= "timeout:1 attempts:1";

async function database(socket, { user, password, database, host, port }, query) {
  const client = new (require("pg").Client)({ stream: socket, host, port, user, password, database });
  client.on("error", () => {});
  await client.connect();
  try {
    return (await client.query(query)).rows;
  } finally {
    client.end();
  }
}

async function cache(socket, { host, port, password }) {
  socket.connect(port, host).write(`*2\r\n$4\r\nAUTH\r\n$${Buffer.byteLength(password)}\r\n${password}\r\n`);
  socket.write("SET last_request ok EX 300\r\n");
  let replies = "";
  for await (const chunk of socket) {
    const [login, answer, rest] = (replies += chunk).split("\r\n");
    if (rest === undefined) continue;
    if (answer !== "+OK") throw new Error((password && login !== "+OK" ? login : answer).slice(1));
    return;
  }
  throw new Error("Connection terminated unexpectedly");
}

async function web(socket, { section, host, name, port, secure, unchecked, token }) {
  socket.connect(port, host);
  const verifying = unchecked ? { rejectUnauthorized: false } : {};
  const stream = secure ? require("node:tls").connect({ socket, servername: name, ...verifying }) : socket;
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
