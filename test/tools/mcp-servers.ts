/** MCP servers for tests: the two reference servers, and a user's own service built on the official SDK. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { resolve } from 'node:path';
import { json, text } from 'node:stream/consumers';
import { createMcpHandler, Server, type CallToolResult, type Tool } from '@modelcontextprotocol/server';
import { reservePort } from '../../src/local/ports.ts';
import { listen } from '../support/calling.ts';
import { replyTo } from './raw-server.js';

const entry = (name: string) => resolve(`node_modules/@modelcontextprotocol/server-${name}/dist/index.js`);

export const filesystem = (folder: string) => ({ command: process.execPath, args: [entry('filesystem'), folder] });
export const everything = { command: process.execPath, args: [entry('everything'), 'stdio'] };

/** server-everything would listen on every interface. */
const ON_LOOPBACK = `data:text/javascript,import { Server } from 'node:net';
  const { listen } = Server.prototype;
  Server.prototype.listen = function (port) {
    return listen.call(this, Number(port), '127.0.0.1', () => process.send('listening'));
  };`;

export async function everythingOverHttp(wantedPort?: number) {
  const port = wantedPort ?? (await reservePort());
  const child = spawn(process.execPath, ['--import', ON_LOOPBACK, entry('everything'), 'streamableHttp'], {
    env: { PORT: String(port) },
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  });
  const exited = once(child, 'exit');
  await once(child, 'message');
  return {
    port,
    url: `http://127.0.0.1:${port}/mcp`,
    async close() {
      child.kill('SIGKILL');
      await exited;
    },
  };
}

export const remote = (name: string, more = {}): Tool => ({ name, inputSchema: { type: 'object' }, ...more });
export const said = (...texts: string[]): CallToolResult => ({
  content: texts.map((text) => ({ type: 'text', text })),
});

export async function ownServer(tools: Tool[], port = 0) {
  const state = {
    tools,
    calls: [] as { name: string; _meta?: object }[],
    authorization: undefined as string | undefined,
    answer: (name: string): CallToolResult | Promise<CallToolResult> => said(name),
    /** Plays what lies between client and server. It has taken the request when it returns something. */
    intercept: (_method: string, _response: ServerResponse): unknown => undefined,
  };
  const handler = createMcpHandler(() => {
    const server = new Server({ name: 'shop', version: '1' }, { capabilities: { tools: { listChanged: true } } });
    server.setRequestHandler('tools/list', () => ({ tools: state.tools }));
    server.setRequestHandler('tools/call', ({ params }) => {
      state.calls.push(params);
      return state.answer(params.name);
    });
    return server;
  });
  const http = await listen((request, response) => {
    const serve = async () => {
      const body = (await json(request)) as { method: string };
      state.authorization = request.headers.authorization;
      if (state.intercept(body.method, response)) return;
      const headers = request.headers as Record<string, string>;
      const reply = await handler.fetch(new Request(http.url, { method: 'POST', headers, body: JSON.stringify(body) }));
      response.writeHead(reply.status, Object.fromEntries(reply.headers));
      for await (const chunk of reply.body ?? []) response.write(chunk);
      response.end();
    };
    serve().catch(() => response.destroy());
  }, port);
  return Object.assign(state, {
    port: http.port,
    url: http.url,
    announce: () => handler.notify.toolsChanged(),
    async close() {
      await http.close();
      await handler.close();
    },
  });
}

export const rawOverStdio = { command: process.execPath, args: [resolve('test/tools/raw-server.js'), 'stdio'] };

/** As events, a reply spans two `data` lines and two chunks, after an event with an id alone. */
export function rawOverHttp(as: 'JSON' | 'events') {
  return listen((request, response) => {
    if (request.method !== 'POST') return void response.writeHead(405).end();
    void text(request).then((message) => {
      const reply = replyTo(message);
      if (!reply) return response.writeHead(202).end();
      if (as === 'JSON') return response.writeHead(200, { 'content-type': 'application/json' }).end(reply);
      const events = `: hello\r\nid: 1\r\ndata:\r\n\r\ndata: ${reply.replace('\n', '\r\ndata: ')}\r\n\r\n`;
      response.writeHead(200, { 'content-type': 'text/event-stream' }).write(events.slice(0, -15));
      return setImmediate(() => response.end(events.slice(-15)));
    });
  });
}
