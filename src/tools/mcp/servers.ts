import type { Tool } from '../tool.ts';
import type { McpServersOptions } from './options.ts';
import { McpServer } from './server.ts';

export { mcpServersOptions, type McpServersOptions } from './options.ts';

export interface McpListing {
  /** A server that went down keeps the tools that it last had. Calling one reconnects, or fails as never sent. */
  tools: Tool[];
  down: { server: string; message: string }[];
  /** The servers that list tools with no name, which are left out. */
  nameless?: { server: string; tools: number }[];
}

export interface McpServers {
  /** Never rejects. The first call connects. `tools` is the same array for as long as no tool changes. */
  list(): Promise<McpListing>;
  close(): Promise<void>;
}

/** `cwd` is where stdio servers start. */
export function connectMcpServers(options: McpServersOptions, { cwd }: { cwd: string }): McpServers {
  const servers = Object.entries(options).map(([name, each]) => new McpServer(name, each, cwd));
  let parts: Tool[][] = [];
  let tools: Tool[] = [];
  return {
    async list() {
      await Promise.all(servers.map((server) => server.refresh()));
      if (servers.some((server, index) => server.tools !== parts[index])) {
        parts = servers.map((server) => server.tools);
        tools = parts.flat();
      }
      const down = servers.flatMap(({ name, problem }) => (problem ? [{ server: name, message: problem }] : []));
      const nameless = servers.map((server) => ({ server: server.name, tools: server.nameless }));
      return { tools, down, nameless: nameless.filter((each) => each.tools > 0) };
    },
    async close() {
      await Promise.all(servers.map((server) => server.close()));
    },
  };
}
