import type { APIError, OpenAI } from 'openai';
import { z } from 'zod';
import { messageOf } from '../domain/errors.ts';
import { isRecord, type JsonObject } from '../domain/json.ts';
import type { Model, ModelError } from '../domain/model.ts';
import { badReply, exchange, httpFailure, misconfigured, REDIRECTS, unreachable } from './failures.ts';
import { toChat } from './openai-request.ts';
import { toReply } from './openai-response.ts';
import { apiKey, baseUrl, parseModelOptions, timeout } from './options.ts';

export interface OpenaiCompatibleOptions {
  /** The server's name for the model. */
  model: string;
  /** What comes before `/chat/completions`, such as `'http://localhost:11434/v1'`. */
  baseUrl: string;
  /** Default: none. `OPENAI_API_KEY` is never read, so that it cannot reach a server that it was not meant for. */
  apiKey?: string;
  /** Shown in results. Two models in one list need different names. Default: `model`. */
  name?: string;
  /** Set it to the context size that the server runs with. Default: 32,768. */
  contextTokens?: number;
  /** Sent as `max_tokens`. Default: the server's. */
  maxOutputTokens?: number;
  /** For one request. Default: `'5m'`. */
  timeout?: string;
  /** Sent with every request. */
  headers?: Record<string, string>;
  /** More fields for every request, such as `temperature` or `chat_template_kwargs`. */
  extraBody?: JsonObject;
}

const Options = z.strictObject({
  model: z.string().trim().min(1),
  baseUrl: baseUrl.transform((url) => url.replace(/\/chat\/completions\/?$/, '')),
  apiKey: apiKey.optional(),
  name: z.string().min(1).optional(),
  contextTokens: z.int().positive().default(32_768),
  maxOutputTokens: z.int().positive().optional(),
  timeout: timeout.prefault('5m'),
  headers: z.record(z.string(), z.string()).default({}),
  extraBody: z.record(z.string(), z.json()).default({}),
});
type Settings = z.output<typeof Options>;

const ADVICE: Record<number, string> = {
  401: 'Check `apiKey` in openaiCompatible().',
  403: 'Check `apiKey` in openaiCompatible().',
  404: 'Check `model`, and `baseUrl`, which usually ends in /v1.',
};
/** Ollama and llama.cpp report both of these as their own failure, with a 500. */
const UNPARSED_CALL = /pars\w+ (the )?tool call|tool call pars|failed to parse (input|json)|tool_use_failed/i;
const TOOLS_OFF = /does not support tools|--enable-auto-tool-choice|--jinja/;

/** A model behind OpenAI's chat completions API: Ollama, llama.cpp, vLLM and the like. */
export function openaiCompatible(options: OpenaiCompatibleOptions): Model {
  const settings = parseModelOptions(Options, options, 'openaiCompatible()');
  const { model, name = model, contextTokens, timeout: timeoutMs } = settings;
  const author = `openai-compatible:${name}`;
  let client: Promise<OpenAI> | undefined;
  return {
    name,
    provider: 'openai-compatible',
    contextTokens,
    timeoutMs,
    async generate(request, { signal }) {
      const { chat } = await (client ??= connect(settings));
      const limit = { max_tokens: settings.maxOutputTokens };
      const body = { ...limit, ...settings.extraBody, ...toChat(request, author), model, stream: false as const };
      const response = await exchange({
        signal,
        timeoutMs,
        secrets: [settings.apiKey, ...Object.values(settings.headers)],
        async send(deadline) {
          const answer: unknown = await chat.completions.create(body, { signal: deadline });
          // A gateway that has already sent its 200 puts the failure in the body.
          if (isRecord(answer) && answer.error) throw new Error(messageOf(answer.error));
          return answer;
        },
        explain: (error, hide) => explain(error, hide, settings),
      });
      return toReply(response, { request, author, contextTokens });
    },
  };
}

async function connect({ baseUrl, apiKey, headers, timeout }: Settings): Promise<OpenAI> {
  const [{ OpenAI }, { Agent, fetch }] = await Promise.all([import('openai'), import('undici')]);
  // By default fetch gives up after five silent minutes, and a model on a CPU can take longer.
  const dispatcher = new Agent({ headersTimeout: 0, bodyTimeout: 0 });
  const sent = Object.fromEntries(
    Object.entries({
      'content-type': 'application/json',
      ...(apiKey && { authorization: `Bearer ${apiKey}` }),
      ...headers,
    }).map(([header, value]) => [header.toLowerCase(), value]),
  );
  return new OpenAI({
    baseURL: baseUrl,
    apiKey: 'unused',
    maxRetries: 0,
    timeout: timeout * 2,
    // The SDK's own headers are left out, since it fills them from the OPENAI_* variables.
    fetch: (url, { method, body, signal } = {}) =>
      fetch(url as string, {
        method,
        body: body as string,
        signal,
        headers: sent,
        dispatcher,
        redirect: 'manual',
      }) as Promise<Response>,
  });
}

function explain(error: unknown, hide: (text: string) => string, { baseUrl }: Settings): ModelError {
  const { status, headers, code, message } = error as APIError;
  if (status === undefined) return unreachable(`No answer from ${new URL(baseUrl).origin}: ${hide(messageOf(error))}`);
  const detail = hide(message.replace(/^\d+ (status code \(no body\))?/, ''));
  if (UNPARSED_CALL.test(`${code} ${detail}`)) {
    return badReply(`The model wrote a tool call that the server could not read: ${detail}`, true);
  }
  if (TOOLS_OFF.test(detail)) return misconfigured(`This model or server is not set up to call tools: ${detail}`);
  if (code === 'insufficient_quota') return misconfigured(`HTTP ${status}, out of credit: ${detail}`);
  const advice = status < 400 ? REDIRECTS : ADVICE[status];
  return httpFailure({ status, detail, retryAfterMs: waitOf(headers?.get('retry-after')), advice });
}

/** `Retry-After` holds seconds or a date. */
function waitOf(header: string | null | undefined): number | undefined {
  if (!header) return undefined;
  const wait = Number.isNaN(Number(header)) ? Date.parse(header) - Date.now() : Number(header) * 1000;
  return wait > 0 ? Math.round(wait) : undefined;
}
