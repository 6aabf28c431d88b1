/** Toolwright as an MCP server. It starts and reads runs. None of its tools answers a question: that is for people. */
import type { Duplex } from 'node:stream';
import {
  CLIENT_CAPABILITIES_META_KEY,
  McpServer,
  type CallToolResult,
  type ClientCapabilities,
  type InputRequiredResult,
  type ServerContext,
} from '@modelcontextprotocol/server';
import { serveStdio, StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import { messageOf, ToolwrightError } from '../domain/errors.ts';
import { MB } from '../domain/limits.ts';
import type { ToolManifest } from '../domain/made-tool.ts';
import { version } from '../local/version.ts';
import { within } from '../runs/within.ts';
import type { Library } from '../sandbox/types.ts';
import { Asking } from './asking.ts';
import { listTools, meantBy, searchTools } from './catalog.ts';
import { exactly, markInexact } from './exact.ts';
import * as guide from './guide.ts';
import * as inputs from './inputs.ts';
import { Runs, type Backend, type Begin, type Request } from './runs.ts';

interface Serving extends Backend {
  libraries: Library[];
  /** With it, questions are put to the client's user, whose answers get this unverified name. */
  askAs?: string;
  warn: (message: string) => void;
}

type Reply = Promise<CallToolResult | InputRequiredResult>;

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
  const asking = serving.askAs === undefined ? undefined : new Asking(serving, serving.askAs);
  serveStdio(() => createServer(serving, runs, asking), {
    transport: new Transport(markInexact(channel, MAX_MESSAGE_MB * MB), channel, { maxBufferSize: Infinity }),
    onerror: (error) => serving.warn(messageOf(error)),
  });
  return gone.promise;
}

async function createServer({ client, terms, libraries }: Serving, runs: Runs, asking?: Asking): Promise<McpServer> {
  const server = new McpServer({ name: 'toolwright', version }, { instructions: guide.INSTRUCTIONS });
  const tools = await within(CATALOG_PATIENCE_MS, () => listTools(client, terms)).catch(() => []);

  /** A client replies to a form by sending its request again, which must then start nothing. */
  async function respond(context: ServerContext, work: () => Promise<Record<string, unknown>>): Reply {
    const { mcpReq } = context;
    const state = mcpReq.requestState<string>();
    const answered = state === undefined ? undefined : await asking?.take(state, mcpReq.inputResponses);
    const value = await (answered ? runs.report(answered.runId, false, mcpReq.signal) : work());
    const mayAsk = value.status === 'waiting' && !mcpReq.signal.aborted && showsForms(server, context);
    const form = mayAsk ? await asking?.offer(value.runId as string, answered) : undefined;
    return form ?? resultOf(value, value.error !== undefined);
  }
  const start = (context: ServerContext, request: Request, begin: Begin): Reply => {
    const { _meta, signal } = context.mcpReq;
    return respond(context, () => exactly(_meta, () => runs.start(request, begin, signal))).catch(refusal);
  };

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
    ({ code, input, files, plan = false, dryRun = false }, context) =>
      start(context, { tool: 'run_code', args: { code, input, plan, dryRun }, files }, (options) =>
        client.exec(code, { ...options, input, plan, dryRun }),
      ),
  );

  server.registerTool(
    'call_tool',
    { description: guide.CALL_TOOL, inputSchema: inputs.callTool },
    ({ name, args = {}, files, plan = false, dryRun = false }, context) =>
      start(context, { tool: 'call_tool', args: { name, args, plan, dryRun }, files }, async (options) =>
        client.call(name, await meantBy(client, terms, name, args), { ...options, plan, dryRun }),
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
    (args, context) => respond(context, () => runs.get(args, context.mcpReq.signal)).catch(refusal),
  );
  return server;
}

/** The 2026 revision of the protocol says so with each request, and earlier ones once. */
function showsForms({ server }: McpServer, { mcpReq }: ServerContext): boolean {
  const envelope: Record<string, unknown> | undefined = mcpReq.envelope;
  const declared = envelope?.[CLIENT_CAPABILITIES_META_KEY] as ClientCapabilities | undefined;
  const { elicitation } = declared ?? server.getClientCapabilities() ?? {};
  return elicitation !== undefined && (elicitation.form !== undefined || elicitation.url === undefined);
}

function refusal(error: unknown): CallToolResult {
  const known = error instanceof ToolwrightError ? error : new ToolwrightError('unavailable', messageOf(error));
  return resultOf({ error: known.toFailure() }, true);
}

function resultOf(value: Record<string, unknown>, isError: boolean): CallToolResult {
  return { content: [{ type: 'text', text: JSON.stringify(value) }], structuredContent: value, isError };
}
