import { z } from 'zod';
import { messageOf } from '../domain/errors.ts';
import type { JsonObject } from '../domain/json.ts';
import { ModelError, type Model } from '../domain/model.ts';
import { neverCuts } from './cut-prompt.ts';
import { redact, unreachable } from './failures.ts';
import { hostedModel } from './hosted.ts';
import { fetchAnswer } from './http.ts';
import { toChat, toReply } from './openai-format.ts';
import { apiKey, baseUrl, parseModelOptions, timeout } from './options.ts';
import { Refusal, type Advice } from './refusals.ts';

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
  /** The most that one answer may take. Default: the server's. */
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
  baseUrl,
  apiKey: apiKey.optional(),
  name: z.string().min(1).optional(),
  contextTokens: z.int().positive().default(32_768),
  maxOutputTokens: z.int().positive().optional(),
  timeout: timeout.prefault('5m'),
  headers: z.record(z.string(), z.string()).default({}),
  extraBody: z.record(z.string(), z.json()).default({}),
});
type Settings = z.output<typeof Options>;

const ADVICE: Advice = {
  401: 'Check `apiKey` in openaiCompatible().',
  403: 'Check `apiKey` in openaiCompatible().',
  404: 'Check `model`, and `baseUrl`, which usually ends in /v1.',
};
/** OpenAI's reasoning models take only this name for `max_tokens`. Mistral refuses it, and Ollama ignores it. */
const NEW_LIMIT = 'max_completion_tokens';

/** A model behind OpenAI's chat completions API: OpenAI, DeepSeek, Mistral, OpenRouter, Ollama, vLLM and the like. */
export function openaiCompatible(options: OpenaiCompatibleOptions): Model {
  const settings = parseModelOptions(Options, options, 'openaiCompatible()');
  const { model, name = model, contextTokens, timeout: timeoutMs } = settings;
  const author = `openai-compatible:${name}`;
  const { max_tokens: extraLimit, ...extraBody } = settings.extraBody;
  let limitName = NEW_LIMIT in extraBody ? NEW_LIMIT : 'max_tokens';
  return hostedModel({
    name,
    provider: 'openai-compatible',
    contextTokens,
    timeoutMs,
    author,
    mayCutPrompts: () => !neverCuts(new URL(settings.baseUrl).hostname),
    async send(request, { signal, maxOutputTokens, wantsReasoning }) {
      const limit = maxOutputTokens ?? extraBody[NEW_LIMIT] ?? extraLimit ?? settings.maxOutputTokens;
      const chat = { ...toChat(request, author, wantsReasoning), model, stream: false };
      const postWith = (field: string): Promise<string> =>
        post({ ...extraBody, [field]: limit, ...chat }, settings, signal);
      const tried = limitName;
      const answer = await postWith(tried).catch(async (error: unknown) => {
        if (tried === NEW_LIMIT || !(error instanceof Refusal) || !error.said.includes(NEW_LIMIT)) throw error;
        const taken = await postWith(NEW_LIMIT);
        limitName = NEW_LIMIT;
        return taken;
      });
      return toReply(answer, { request, author, contextTokens });
    },
  });
}

async function post(body: object, { baseUrl, apiKey, headers }: Settings, signal: AbortSignal): Promise<string> {
  // A query, such as Azure's `api-version`, stays at the end.
  const url = new URL(baseUrl);
  url.pathname = url.pathname.replace(/(\/chat\/completions)?\/?$/, '/chat/completions');
  const hide = (text: string): string => redact(text, [apiKey, ...Object.values(headers)]);
  try {
    const sent = new Headers({
      'content-type': 'application/json',
      ...(apiKey && { authorization: `Bearer ${apiKey}` }),
    });
    for (const [header, value] of Object.entries(headers)) sent.set(header, value);
    const init = { method: 'POST', headers: sent, body: JSON.stringify(body), signal };
    return await fetchAnswer(url, init, { hide, advice: ADVICE });
  } catch (error) {
    throw error instanceof ModelError ? error : unreachable(`No answer from ${url.origin}: ${messageOf(error, hide)}`);
  }
}
