/** Nothing of the AI SDK is loaded here, or named in the exported types: a model brings all that it needs. */
import { z } from 'zod';
import { messageOf, ToolwrightError } from '../domain/errors.ts';
import { isRecord, type JsonObject } from '../domain/json.ts';
import type { Model, ModelError } from '../domain/model.ts';
import { toCallOptions, toReply, type Result } from './ai-sdk-format.ts';
import { neverCuts } from './cut-prompt.ts';
import { asText, gistOf, misconfigured, redact, unreachable } from './failures.ts';
import { hostedModel, withSchemaInWords } from './hosted.ts';
import { withOurFetch, type Seen } from './http.ts';
import { parseModelOptions, timeout } from './options.ts';
import { failureIn, type Advice, type Explaining, type HttpAnswer } from './refusals.ts';

/** A language model of the Vercel AI SDK, version 5 or later, such as `anthropic('claude-sonnet-5-5')`. */
export interface AiSdkModel {
  readonly specificationVersion: 'v2' | 'v3' | 'v4';
  readonly provider: string;
  readonly modelId: string;
  doGenerate(options: never): PromiseLike<{ content: unknown; finishReason: unknown }>;
}

export interface AiSdkOptions {
  /** Shown in results. Two models in one list need different names. Default: the model's id. */
  name?: string;
  /** How much conversation the model takes. Default: 128,000. */
  contextTokens?: number;
  /** The most that one answer may take. Default: the provider's. */
  maxOutputTokens?: number;
  /** Default: the provider's. */
  temperature?: number;
  /** For one request. Default: `'10m'`. */
  timeout?: string;
  /** As in the AI SDK, such as `{ anthropic: { thinking: { type: 'adaptive' } } }`. */
  providerOptions?: Record<string, object>;
}

const Options = z.strictObject({
  name: z.string().min(1).optional(),
  contextTokens: z.int().positive().default(128_000),
  maxOutputTokens: z.int().positive().optional(),
  temperature: z.number().optional(),
  timeout: timeout.prefault('10m'),
  providerOptions: z.record(z.string(), z.custom<JsonObject>(isRecord, 'expected an object')).default({}),
});

const ADVICE: Advice = {
  401: "Check the provider's API key.",
  403: 'Check that the key or account may use this model.',
  404: "Check the model's id, and the provider's `baseURL` if you set it.",
};
/** For a key that we never saw, because its header could not be built or the provider has a `fetch` of its own. */
const UNSEEN_KEY = /(?<=")[^"]*(?=" is an invalid header value)|\bsk-[\w-]{16,}/g;

/** Any language model of the Vercel AI SDK. Install its provider's package: Toolwright brings none. */
export function aiSdk(model: AiSdkModel, options: AiSdkOptions = {}): Model {
  checkModel(model);
  const settings = parseModelOptions(Options, options, 'aiSdk()');
  const { name = model.modelId, contextTokens, temperature, timeout: timeoutMs } = settings;
  const providerOptions = withDefaults(settings.providerOptions, model.provider);
  // A signature is good only for the model and the API that made it, whatever name they go by.
  const author = `ai-sdk:${model.provider}:${model.modelId}:${name}`;
  let host = '';
  return hostedModel({
    name,
    provider: model.provider.split('.')[0]!,
    contextTokens,
    timeoutMs,
    author,
    mayCutPrompts: () => !neverCuts(host),
    async send(request, { signal: abortSignal, maxOutputTokens = settings.maxOutputTokens, wantsReasoning }) {
      // Older packages close a schema's open objects, which leaves the model nothing to write in them.
      const form = model.specificationVersion === 'v4' ? request : withSchemaInWords(request);
      const call = {
        ...toCallOptions(form, author, wantsReasoning),
        maxOutputTokens,
        temperature,
        providerOptions,
        abortSignal,
      };
      const seen: Seen = { secrets: [], host: '' };
      const hide = (text: string): string => redact(text, seen.secrets).replace(UNSEEN_KEY, '[hidden]');
      const explaining = { hide, advice: ADVICE };
      let result: Result;
      try {
        result = (await withOurFetch(seen, async () => model.doGenerate(call as never))) as Result;
      } catch (error) {
        throw explain(error, model.provider, explaining);
      }
      host = seen.host;
      const failure = failureIn(toAnswer(200, result.response?.headers, result.response?.body), explaining);
      if (failure) throw failure;
      return toReply(result, author, contextTokens);
    },
  });
}

function checkModel(model: unknown): void {
  const refuse = (problem: string): never => {
    throw new ToolwrightError('invalid_input', `aiSdk() ${problem}.`);
  };
  // The SDK would send a bare id through Vercel's gateway, which is for the user to choose.
  if (typeof model === 'string') {
    refuse(`takes a model, not an id. Make one with a provider's package, or with gateway('${model}') from "ai"`);
  }
  const { specificationVersion: version, doGenerate, supportedUrls } = isRecord(model) ? model : {};
  if (version === 'v1') refuse("takes models of AI SDK 5 or later. Upgrade the provider's package");
  // Models of images and speech generate too, but take no URLs.
  if (typeof doGenerate !== 'function' || supportedUrls === undefined) {
    refuse("takes a language model, such as anthropic('claude-sonnet-5-5')");
  }
  if (!['v2', 'v3', 'v4'].includes(String(version))) {
    refuse(`knows versions v2 to v4 of the AI SDK's models, and this is ${String(version)}. Upgrade Toolwright`);
  }
}

/**
 * OpenAI's strict mode refuses most schemas. And a stored response may be gone by the time a run wakes, or may never be
 * kept, so its reasoning travels in our transcript instead, encrypted.
 */
function withDefaults(given: Record<string, JsonObject>, provider: string): Record<string, JsonObject> {
  const defaults = { strictJsonSchema: false, ...(provider.endsWith('.responses') && { store: false }) };
  const names = given.azure ? ['openai', 'azure'] : ['openai'];
  return { ...given, ...Object.fromEntries(names.map((name) => [name, { ...defaults, ...given[name] }])) };
}

function explain(error: unknown, provider: string, explaining: Explaining): ModelError {
  const { cause, name } = isRecord(error) ? error : {};
  const message = messageOf(error, explaining.hide);
  // Vercel's gateway wraps the error that has the response.
  const failed = [cause, error].filter(isRecord).find((each) => 'responseBody' in each || 'statusCode' in each);
  if (!failed) {
    const isSetUp = /^AI_(Load|Invalid(Argument|Prompt)|Unsupported|NoSuch)/.test(String(name));
    if (isSetUp) return misconfigured(`The ${provider} model is not set up: ${gistOf(message)}`);
  } else if (typeof failed.statusCode === 'number') {
    const { statusCode, responseHeaders, responseBody } = failed;
    // OpenAI's package calls any error under a 200 a 400, and then gives the body parsed.
    const status = isRecord(responseBody) && responseBody.status === 'failed' ? 200 : statusCode;
    const failure = failureIn(toAnswer(status, responseHeaders, responseBody ?? message), explaining);
    if (failure) return failure;
  }
  return unreachable(`No answer from ${provider}: ${message}`);
}

function toAnswer(status: number, headers: unknown, body: unknown): HttpAnswer {
  return { status, headers: (headers ?? {}) as HttpAnswer['headers'], text: asText(body ?? null) };
}
