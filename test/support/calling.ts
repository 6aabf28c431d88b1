/** Calls a tool as the call path does, without a run around it. */
import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { HostTool, Tool, ToolContext } from '../../src/tools/tool.ts';
import type { ToolError } from '../../src/domain/errors.ts';

export function named(tools: Tool[], name: string) {
  const tool = tools.find((each) => each.name === name);
  if (!tool) throw new Error(`No ${name} among ${tools.map((each) => each.name).join(', ')}`);
  return tool as HostTool;
}

export async function call<T = unknown>(tools: Tool[], name: string, args = {}, given: Partial<ToolContext> = {}) {
  const tool = named(tools, name);
  const checked = await tool.input.check(args);
  if (!checked.ok) throw new Error(checked.problem);
  const ctx = { idempotencyKey: 'key-1', signal: new AbortController().signal, fetch, ...given };
  return (await tool.run(checked.value, ctx as ToolContext)) as T;
}

export function failure(promise: Promise<unknown>) {
  return promise.then(
    (value) => Promise.reject(new Error(`Expected an error, but got ${JSON.stringify(value)}`)),
    (error: ToolError) => error,
  );
}

export async function listen(listener: RequestListener, wantedPort = 0) {
  const server = createServer(listener);
  await once(server.listen(wantedPort, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  return {
    port,
    host: `127.0.0.1:${port}`,
    url: `http://127.0.0.1:${port}`,
    close: () =>
      new Promise((resolve) => {
        server.close(resolve);
        server.closeAllConnections();
      }),
  };
}
