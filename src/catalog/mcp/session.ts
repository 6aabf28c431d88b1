/** One connection to one server. The only file that loads the MCP SDK. */
import { AsyncLocalStorage } from 'node:async_hooks';
import { resolve } from 'node:path';
import {
  Client,
  ProtocolError,
  SdkError,
  SdkHttpError,
  StreamableHTTPClientTransport,
  type CallToolResult,
  type Tool as RemoteTool,
  type Transport,
} from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { MB } from '../../domain/limits.ts';
import type { ServerOptions } from './options.ts';
import type { RemoteCall } from './tools.ts';

export interface CallFailure {
  /** The server answered that the call failed, and would again. */
  reported: boolean;
  /** The connection is no longer of use. */
  broken: boolean;
}

const MAX_MESSAGE_MB = 64;
const STDERR_CHARS = 4000;
/** The call's own signal ends it. This is the longest wait that a timer takes. */
const NO_TIMEOUT = 2 ** 31 - 1;
/** A timeout, a rate limit, and a proxy whose client left. */
const PASSING = new Set([408, 429, 499]);

/** A write's requests go through its own `ctx.fetch`, which keeps to its deadline and knows whether any has left. */
const writing = new AsyncLocalStorage<typeof fetch | undefined>();

export class Session {
  readonly #options: ServerOptions;
  readonly #client: Client;
  readonly #transport: Transport;
  readonly #calls = new Set<Promise<unknown>>();
  /** The end of what a stdio server has printed, which usually says why it stopped. */
  stderr = '';

  constructor(options: ServerOptions, cwd: string, on: { changed(): void; closed(): void }) {
    this.#options = options;
    this.#client = new Client(
      { name: 'toolwright', version: '1' },
      {
        versionNegotiation: { mode: 'auto', probe: { timeoutMs: options.connectTimeout / 2 } },
        listChanged: { tools: { autoRefresh: false, debounceMs: 0, onChanged: () => on.changed() } },
      },
    );
    this.#client.onclose = () => on.closed();
    this.#transport = options.url === undefined ? this.#stdio(cwd) : this.#http(options.url);
  }

  async open(signal: AbortSignal): Promise<void> {
    await this.#client.connect(this.#transport, { signal, timeout: this.#options.connectTimeout });
  }

  async listTools(): Promise<RemoteTool[]> {
    const { tools } = await this.#client.listTools(undefined, {
      cacheMode: 'bypass',
      timeout: this.#options.connectTimeout,
    });
    return tools;
  }

  call({ tool, args, ctx, effect }: RemoteCall): Promise<CallToolResult> {
    const result = writing.run(effect === 'write' ? ctx.fetch : undefined, () =>
      this.#client.callTool(
        { name: tool.name, arguments: args, _meta: { 'toolwright/idempotencyKey': ctx.idempotencyKey } },
        // The call path checks the output, and knows that a write with a wrong output is still done.
        { signal: ctx.signal, timeout: NO_TIMEOUT, toolDefinition: { ...tool, outputSchema: undefined } },
      ),
    );
    this.#calls.add(result);
    return result.finally(() => this.#calls.delete(result));
  }

  /** Closing under a call would leave its outcome unknown. */
  async closeWhenIdle(): Promise<void> {
    await Promise.allSettled(this.#calls);
    await this.close();
  }

  async close(): Promise<void> {
    await Promise.allSettled([this.#transport.close(), this.#client.close()]);
  }

  classify(error: unknown): CallFailure {
    if (error instanceof ProtocolError) return { reported: true, broken: false };
    if (error instanceof SdkHttpError) {
      const { status } = error;
      // A server that has forgotten the session should answer 404, and many answer 400.
      const forgotten = status === 404 || (status === 400 && /session|not initialized/i.test(error.message));
      return { reported: !forgotten && status >= 400 && status < 500 && !PASSING.has(status), broken: forgotten };
    }
    // What the SDK does not wrap comes from the network.
    return { reported: false, broken: !(error instanceof SdkError) };
  }

  #stdio(folder: string): Transport {
    const { command, args, env, cwd = '.' } = this.#options;
    const transport = new StdioClientTransport({
      command: command!,
      args,
      env,
      cwd: resolve(folder, cwd),
      stderr: 'pipe',
      maxBufferSize: MAX_MESSAGE_MB * MB,
    });
    transport.stderr?.on('data', (chunk: Buffer) => {
      this.stderr = (this.stderr + chunk.toString()).slice(-STDERR_CHARS);
    });
    return transport;
  }

  #http(url: string): Transport {
    return new StreamableHTTPClientTransport(new URL(url), {
      requestInit: { headers: this.#options.headers },
      fetch: (input, init) => (writing.getStore() ?? fetch)(input, init),
    });
  }
}
