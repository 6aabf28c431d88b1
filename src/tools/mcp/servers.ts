/** The configured MCP servers as one source of tools. */
import { messageOf, ToolError } from '../../domain/errors.ts';
import { isRecord } from '../../domain/json.ts';
import { credentials, Secrets } from '../../domain/secrets.ts';
import { clip, count, oneLine, sentence } from '../../domain/text.ts';
import type { HostTool, Tool } from '../tool.ts';
import type { McpServersOptions, ServerOptions } from './options.ts';
import { reasonOf, valueOf, type RemoteResult } from './results.ts';
import type { Session } from './session.ts';
import { remoteTool, toTools, type RemoteCall } from './tools.ts';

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

const FIRST_BACKOFF_MS = 250;
const MAX_BACKOFF_MS = 30_000;
/** Not every server announces a change, and an idle HTTP server goes down unseen. */
const REFRESH_MS = 60_000;
/** How the official SDKs report a tool that ran to its end, and then gave a malformed result. */
const RAN = /Output validation error|Invalid tools\/call result/;

/**
 * One configured server, through all its connections. It holds no timer: use is what reconnects and refreshes it.
 * A server that goes down keeps its last tools, so a run that waited for a yes retries instead of losing its tool.
 *
 * A write fails with a `ToolError` only before it is sent, or by the operator's `trustErrors`. No error code proves
 * that a tool did nothing: it may have passed on the error of a later step.
 */
class McpServer {
  readonly name: string;
  /** Replaced, never changed, so that its identity tells whether anything is new. */
  tools: HostTool[] = [];
  /** Why it is down. */
  problem: string | undefined;
  /** How many entries of its list have no name to call them by. */
  nameless = 0;

  readonly #options: ServerOptions;
  readonly #cwd: string;
  readonly #secrets: Secrets;
  /** Only these are hidden in results, where a region or a folder belongs. */
  readonly #credentials: Secrets;
  readonly #closed = new AbortController();
  readonly #closing = new Map<Session, Promise<void>>();
  #session: Session | undefined;
  #syncing: Promise<void> | undefined;
  #awaited: Promise<void> | undefined;
  #listed = '';
  #offered = new Set<string>();
  /** The list is not known yet, or known to have changed. */
  #stale = true;
  #dueAt = 0;
  #failures = 0;

  constructor(name: string, options: ServerOptions, cwd: string) {
    this.name = name;
    this.#options = options;
    this.#cwd = cwd;
    const query = options.url === undefined ? [] : [...new URL(options.url).searchParams];
    const settings = [...Object.entries(options.env), ...Object.entries(options.headers), ...query];
    this.#secrets = new Secrets(settings);
    this.#credentials = new Secrets(credentials(settings));
  }

  /** Waits only for the first list and for an announced change. Reconnecting happens behind the caller's back. */
  async refresh(): Promise<void> {
    if (this.#stale) this.#awaited = this.#sync();
    else if (Date.now() >= this.#dueAt) void this.#sync();
    await this.#awaited;
  }

  async close(): Promise<void> {
    this.#closed.abort();
    this.#drop(this.#session, 'it was shut down');
    await this.#syncing;
    await Promise.all([...this.#closing].flatMap(([session, closing]) => [session.close(), closing]));
  }

  #sync(): Promise<void> {
    if (this.#closed.signal.aborted) return Promise.resolve();
    return (this.#syncing ??= this.#connectAndList().finally(() => (this.#syncing = undefined)));
  }

  async #connectAndList(): Promise<void> {
    let session = this.#session;
    try {
      if (!session) {
        const { Session } = await import('./session.ts');
        this.#closed.signal.throwIfAborted();
        session = new Session(this.#options, this.#cwd, {
          changed: () => (this.#stale ||= this.#session === session),
          closed: () => this.#session === session && this.#drop(session, 'it closed the connection'),
        });
        await session.open(this.#closed.signal);
        this.#closed.signal.throwIfAborted();
        this.#session = session;
      }
      // A change announced while listing may be missing from that list.
      for (let round = 0; round === 0 || (this.#stale && round < 3); round++) {
        this.#stale = false;
        this.#adopt(await session.listTools());
      }
      this.problem = undefined;
      this.#failures = 0;
      this.#dueAt = Date.now() + REFRESH_MS;
    } catch (error) {
      const { status } = isRecord(error) ? error : {};
      this.#drop(session, `${typeof status === 'number' ? `HTTP ${status}: ` : ''}${messageOf(error)}`);
    }
  }

  #adopt(entries: unknown[]): void {
    const text = JSON.stringify(entries);
    if (text === this.#listed) return;
    const listed = entries.flatMap((entry) => remoteTool.safeParse(entry).data ?? []);
    const tools = toTools(this.name, this.#options, listed, (call) => this.#call(call));
    const clash = [...Map.groupBy(tools, ({ name }) => name)].find(([, same]) => same.length > 1);
    if (clash) throw new Error(`two of its tools are named ${clash[0]}: change the name in the config`);
    this.tools = tools;
    this.nameless = entries.length - listed.length;
    this.#listed = text;
    this.#offered = new Set(listed.map(({ name }) => name));
  }

  #drop(session: Session | undefined, why: string): void {
    this.#session = undefined;
    this.#stale = false;
    this.#dueAt = Date.now() + Math.min(FIRST_BACKOFF_MS * 2 ** this.#failures++, MAX_BACKOFF_MS);
    const printed = oneLine(this.#secrets.hide(session?.stderr ?? '')).slice(-500);
    this.problem = sentence(clip(this.#secrets.hide(why), 500)) + (printed && ` It last printed: ${sentence(printed)}`);
    if (!session || this.#closing.has(session)) return;
    this.#closing.set(
      session,
      session.closeWhenIdle().finally(() => this.#closing.delete(session)),
    );
  }

  async #call(call: RemoteCall): Promise<unknown> {
    // An HTTP server goes away unseen. Finding that out with the write itself would leave its outcome unknown.
    if (this.#session && call.effect === 'write' && this.#options.url !== undefined) await this.#sync();
    if (!this.#session) await this.#sync();
    const session = this.#session;
    if (!session || call.ctx.signal.aborted) {
      const why = this.problem ?? 'it did not connect in time.';
      throw new ToolError(`The MCP server "${this.name}" is down, so nothing was sent: ${why}`, { retryable: true });
    }
    if (!this.#offered.has(call.tool.name)) {
      throw new ToolError(
        `The MCP server "${this.name}" no longer has ${call.tool.name}. Find another tool with search_tools.`,
        { code: 'not_found' },
      );
    }
    let result: RemoteResult;
    try {
      result = await session.call(call);
    } catch (error) {
      const { reported, broken } = session.classify(error);
      if (broken && !call.ctx.signal.aborted && this.#session === session) this.#drop(session, messageOf(error));
      throw this.#failure(call, this.#secrets.explain(error), reported);
    }
    if (!result.isError) return valueOf(this.#credentials.hideInStrings(result), call.tool.outputSchema);
    throw this.#failure(call, reasonOf(result), true);
  }

  #failure({ tool, effect, trustErrors }: RemoteCall, why: string, reported: boolean): Error {
    const message = sentence(`${tool.name} failed on the MCP server "${this.name}": ${this.#secrets.hide(why)}`);
    const definite = reported && (effect === 'read' || (trustErrors && !RAN.test(why)));
    return definite ? new ToolError(message) : new Error(message);
  }
}

/** For `doctor`: what is left to each server to check, by tool, and what is left out of the catalog. */
export async function describeGaps({ tools, nameless = [] }: McpListing): Promise<{ name: string; detail: string }[]> {
  const gaps = nameless.map(({ server, tools: entries }) => ({
    name: `mcp: ${server}`,
    detail: `left out: ${count(entries, 'tool')} with no name`,
  }));
  for (const { name, input, output } of tools) {
    for (const [side, schema] of Object.entries({ arguments: input, result: output })) {
      const unchecked = (await schema?.unchecked?.()) ?? [];
      if (unchecked.length === 0) continue;
      gaps.push({ name: `mcp: ${name}`, detail: `not checked in its ${side}: ${unchecked.join('; ')}` });
    }
  }
  return gaps;
}
