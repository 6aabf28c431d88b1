/** Toolwright as an MCP server. It starts and reads runs. It cannot answer a question: that is for people. */
import type { Duplex } from 'node:stream';
import { McpServer, type CallToolResult, type ServerContext } from '@modelcontextprotocol/server';
import { serveStdio, StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import { messageOf, ToolwrightError } from '../domain/errors.ts';
import { MB } from '../domain/limits.ts';
import type { ToolManifest } from '../domain/made-tool.ts';
import { version } from '../local/version.ts';
import { within } from '../runs/within.ts';
import type { Library } from '../sandbox/types.ts';
import { listTools, meantBy, searchTools } from './catalog.ts';
import { exactly, markInexact } from './exact.ts';
import * as guide from './guide.ts';
import * as inputs from './inputs.ts';
import { Runs, type Backend, type Begin, type Request } from './runs.ts';

interface Serving extends Backend {
  libraries: Library[];
  warn: (message: string) => void;
}

const MAX_MESSAGE_MB = 64;
/** Clients give a server as little as ten seconds to start. A slow catalog is still there to be searched. */
const CATALOG_PATIENCE_MS = 4000;
const READS = { readOnlyHint: true, openWorldHint: false };

/** Serves one client, and resolves when it has gone. */
export function serve(channel: Duplex, serving: Serving): Promise<void> {
  const gone = Promise.withResolvers<void>();
  class Transport extends StdioServerTransport {
    override async close(): Promise<void> {
      await super.close();
      gone.resolve();
    }
  }
  const runs = new Runs(serving);
  serveStdio(() => createServer(serving, runs), {
    transport: new Transport(markInexact(channel, MAX_MESSAGE_MB * MB), channel, { maxBufferSize: Infinity }),
    onerror: (error) => serving.warn(messageOf(error)),
  });
  return gone.promise;
}

async function createServer({ client, terms, libraries }: Serving, runs: Runs): Promise<McpServer> {
  const server = new McpServer({ name: 'toolwright', version }, { instructions: guide.INSTRUCTIONS });
  const tools = await within(CATALOG_PATIENCE_MS, () => listTools(client, terms)).catch(() => []);
  const start = ({ mcpReq }: ServerContext, request: Request, begin: Begin): Promise<CallToolResult> =>
    reply(exactly(mcpReq._meta, () => runs.start(request, begin, mcpReq.signal)));

  server.registerTool(
    'search_tools',
    { description: guide.SEARCH_TOOLS, inputSchema: inputs.searchTools, annotations: READS },
    ({ query = '', limit }) =>
      searchTools(client, terms, query.trim(), limit).then((texts) => {
        if (query.trim() === '') texts.push(guide.describeLibraries(libraries));
        return { content: texts.map((text) => ({ type: 'text' as const, text })) };
      }, refusal),
  );

  server.registerTool(
    'run_code',
    { description: guide.describeRunCode(tools, libraries), inputSchema: inputs.runCode },
    ({ code, input, files }, context) =>
      start(context, { tool: 'run_code', args: { code, input }, files }, (options) =>
        client.exec(code, { ...options, input }),
      ),
  );

  server.registerTool(
    'call_tool',
    { description: guide.CALL_TOOL, inputSchema: inputs.callTool },
    ({ name, args = {}, files }, context) =>
      start(context, { tool: 'call_tool', args: { name, args }, files }, async (options) =>
        client.call(name, await meantBy(client, terms, name, args), options),
      ),
  );

  // A client that is held to some tools could not use a new one, and must not replace one that others use.
  if (terms.tools === undefined) {
    server.registerTool('add_tool', { description: guide.ADD_TOOL, inputSchema: inputs.addTool }, (manifest, context) =>
      start(context, { tool: 'add_tool', args: manifest }, (options) =>
        client.tools.add(manifest as ToolManifest, options),
      ),
    );
  }

  server.registerTool(
    'get_run',
    { description: guide.GET_RUN, inputSchema: inputs.getRun, annotations: READS },
    (args, { mcpReq: { signal } }) => reply(runs.get(args, signal)),
  );
  return server;
}

function reply(answer: Promise<Record<string, unknown>>): Promise<CallToolResult> {
  return answer.then((value) => resultOf(value, value.error !== undefined), refusal);
}

function refusal(error: unknown): CallToolResult {
  const known = error instanceof ToolwrightError ? error : new ToolwrightError('unavailable', messageOf(error));
  return resultOf({ error: known.toFailure() }, true);
}

function resultOf(value: Record<string, unknown>, isError: boolean): CallToolResult {
  return { content: [{ type: 'text', text: JSON.stringify(value) }], structuredContent: value, isError };
}
