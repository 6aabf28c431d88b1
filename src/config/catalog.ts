import { fileTools } from '../builtins/files.ts';
import { httpTools } from '../builtins/http.ts';
import { Catalog } from '../tools/catalog.ts';
import { connectMcpServers } from '../tools/mcp/servers.ts';
import type { Registry } from '../tools/registry.ts';
import type { ResolvedConfig } from './config.ts';

/** The built-ins, the config's own tools and MCP servers, and the made tools of `registry`. */
export function catalogOf({ limits, http, tools, mcpServers, root }: ResolvedConfig, registry: Registry): Catalog {
  const own = [...fileTools(limits), ...httpTools(http), ...tools];
  return new Catalog(own, connectMcpServers(mcpServers, { cwd: root }), registry);
}
