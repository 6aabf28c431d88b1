/** One connection to one server. The only file that loads the MCP SDK. */
import { resolve } from 'node:path';
import {
  Client,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  StreamableHTTPClientTransport,
  type CallToolResult,
  type Tool as RemoteTool,
  type Transport,
} from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { messageOf } from '../../domain/errors.ts';
import { isRecord } from '../../domain/json.ts';
import { MB } from '../builtins/builtin.ts';
import type { ServerOptions } from './options.ts';
import type { RemoteCall } from './tools.ts';

export interface CallFailure {
  /** The tool is known not to have run. */
  refused: boolean;
  /** The connection is no longer of use. */
  broken: boolean;
  retryable: boolean;
}

const MAX_MESSAGE_MB = 64;
const STDERR_CHARS = 4000;
/** The call's own signal ends it. This is the longest wait that a timer takes. */
const NO_TIMEOUT = 2 ** 31 - 1;
/** Errors of connecting, which come before any byte of the request. */
const NEVER_SENT = new Set(['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN', 'UND_ERR_CONNECT_TIMEOUT']);
/** JSON-RPC's parse error, invalid request, unknown method and invalid parameters. */
const REJECTED = new Set([-32700, -32600, -32601, -32602]);

export class Session {
  readonly #options: ServerOptions;
  readonly #client: Client;
  readonly #transport: Transport;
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

  call({ tool, args, ctx }: RemoteCall): Promise<CallToolResult> {
    return this.#client.callTool(
      { name: tool.name, arguments: args, _meta: { 'toolwright/idempotencyKey': ctx.idempotencyKey } },
      // The call path checks the output, and knows that a write with a wrong output is still done.
      { signal: ctx.signal, timeout: NO_TIMEOUT, toolDefinition: { ...tool, outputSchema: undefined } },
    );
  }

  async close(): Promise<void> {
    await Promise.allSettled([this.#transport.close(), this.#client.close()]);
  }

  /** What an error from `call` says about the call. When in doubt, the tool may have run. */
  classify(error: unknown): CallFailure {
    if (error instanceof ProtocolError) {
      // Servers also use these codes when a tool has run and its result is malformed.
      const refused = REJECTED.has(error.code) && !/output|result|structured/i.test(error.message);
      return { refused, broken: false, retryable: false };
    }
    if (error instanceof SdkHttpError) {
      const { status } = error;
      // A server that has forgotten the session should answer 404, and many answer 400.
      const forgotten = status === 404 || (status === 400 && /session|not initialized/i.test(error.message));
      const refused = status >= 400 && status < 500 && status !== 408 && status !== 499;
      return { refused, broken: forgotten, retryable: forgotten || status === 429 || !refused };
    }
    const unsent =
      (error instanceof SdkError && error.code === SdkErrorCode.NotConnected) ||
      messageOf(error) === 'Not connected' ||
      (isRecord(error) && isRecord(error.cause) && NEVER_SENT.has(String(error.cause.code)));
    return { refused: unsent, broken: unsent, retryable: true };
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
    return new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: this.#options.headers } });
  }
}
