/**
 * Makes requests that a server answers late, and prints how each ended. It is a program because it changes
 * a whole process: `fetch` goes through the undici package, whose clock is then moved on.
 */
import { createServer } from 'node:http';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { Agent, setGlobalDispatcher } from 'undici';
import timers from 'undici/lib/util/timers.js';
import { httpOptions, httpTools } from '../../src/builtins/http.ts';
import { mcpServersOptions } from '../../src/tools/mcp/options.ts';
import { connectMcpServers } from '../../src/tools/mcp/servers.ts';
import { AttemptFetch } from '../../src/calls/fetch.ts';
import { replyTo } from '../tools/raw-server.js';

const release = Promise.withResolvers();
let held = 0;
async function answer(request, response) {
  const isMcp = request.url.startsWith('/mcp');
  if (isMcp && request.method !== 'POST') return response.writeHead(405).end();
  const message = await text(request);
  const reply = isMcp ? replyTo(message) : '{}';
  if (!reply) return response.writeHead(202).end();
  const isStream = request.url.endsWith('/stream');
  response.setHeader('content-type', isStream ? 'text/event-stream' : 'application/json');
  if (isStream) response.flushHeaders();
  if (!isMcp || message.includes('tools/call')) {
    held++;
    await release.promise;
  }
  response.end(isStream ? `data: ${reply.replace('\n', '')}\n\n` : reply);
}
const server = createServer((request, response) => void answer(request, response));
await once(server.listen(0, '127.0.0.1'), 'listening');
const host = `127.0.0.1:${server.address().port}`;
const url = `http://${host}`;
setGlobalDispatcher(new Agent());

const { signal } = new AbortController();
const ctx = { signal, idempotencyKey: 'key', fetch: new AttemptFetch(() => signal, true).fetch };
const servers = { json: { url: `${url}/mcp` }, stream: { url: `${url}/mcp/stream` } };
for (const each of Object.values(servers)) each.trustAnnotations = true;
const { tools } = await connectMcpServers(mcpServersOptions.parse(servers), { cwd: '.' }).list();
const [httpGet] = httpTools(httpOptions.parse({ allow: [{ host, private: true }] }));
const read = async (response) => (await response).text();

const calls = {
  'plain fetch': read(fetch(url)),
  'ctx.fetch': read(ctx.fetch(url)),
  'ctx.fetch of a stream': read(ctx.fetch(`${url}/stream`)),
  'ctx.fetch of a Request': read(ctx.fetch(new Request(url))),
  http_get: httpGet.run({ url }, ctx),
  'http_get of a stream': httpGet.run({ url: `${url}/stream` }, ctx),
};
for (const { name, run } of tools) if (/latest|refund/.test(name)) calls[name] = run({ id: 1 }, ctx);
const names = Object.keys(calls);
const ended = Promise.allSettled(Object.values(calls));
const pause = () => new Promise((resolve) => setTimeout(resolve, 20));
while (held < names.length) await pause();
await pause();
for (let minute = 0; minute < 7; minute++) timers.tick(60_000);
await calls['plain fetch'].catch(() => {});
release.resolve();
console.log(JSON.stringify(Object.fromEntries((await ended).map(({ status }, index) => [names[index], status]))));
process.exit();
