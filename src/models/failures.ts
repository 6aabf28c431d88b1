/** How a request that got no usable answer is described and judged, whichever provider it went to. */
import { formatDuration } from '../domain/duration.ts';
import { ModelError, type TokenUsage } from '../domain/model.ts';
import { clip, sentence } from '../domain/text.ts';

export interface HttpFailure {
  status: number;
  /** What the service said. */
  detail: string;
  retryAfterMs?: number;
  /** The next step, where the status alone implies one. */
  advice?: string;
}

export const REDIRECTS = 'It redirects: set `baseUrl` to the final address.';

const MAX_DETAIL_CHARS = 500;

/** How servers word it. The last is Ollama's, once it has dropped the start of the conversation to make room. */
const TOO_LONG =
  /context[ _](length|size|window)|input token count|token limit|too many tokens|prompt is too long|maximum model length|payload size exceeds|no user query found/i;

export function httpFailure({ status, detail, retryAfterMs, advice }: HttpFailure): ModelError {
  const said = oneLine(detail);
  const describe = (kind: string, next = ''): string =>
    `${sentence(`HTTP ${status}${kind}${said && `: ${said}`}`)} ${next}`.trim();
  // A 429 may speak of input tokens too, but it means a quota.
  if (status === 413 || (status !== 429 && TOO_LONG.test(detail))) {
    return new ModelError(describe(', conversation too long'), { retryable: false, fault: 'context' });
  }
  if (status === 429 || status === 408 || status === 499 || (status >= 500 && status !== 501)) {
    const kind = status === 429 ? ', rate limit' : '';
    return new ModelError(describe(kind), { retryable: true, retryAfterMs, fault: 'service' });
  }
  // One run's bad request says nothing about the service, and must not open the breaker for every other run.
  const ownFault = (status === 400 || status === 422) && advice === undefined;
  return new ModelError(describe('', advice), { retryable: false, fault: ownFault ? 'reply' : 'service' });
}

export function badReply(message: string, retryable: boolean, usage?: TokenUsage): ModelError {
  return new ModelError(sentence(oneLine(message)), { retryable, fault: 'reply', usage });
}

export function misconfigured(message: string): ModelError {
  return new ModelError(message, { retryable: false, fault: 'service' });
}

export function unreachable(message: string): ModelError {
  return new ModelError(sentence(oneLine(message)), { retryable: true, fault: 'service' });
}

export interface Exchange<T> {
  signal: AbortSignal;
  timeoutMs: number;
  /** Services and HTTP clients quote credentials back, and messages end up in workflow history. */
  secrets: (string | undefined)[];
  send(signal: AbortSignal): Promise<T>;
  /** `hide` removes the secrets. Text passes through it before it is clipped, so that no half of one survives. */
  explain(error: unknown, hide: (text: string) => string): ModelError;
}

/** Sends one request under a deadline. The SDK's error is not kept as a cause, since it may hold credentials. */
export async function exchange<T>(request: Exchange<T>): Promise<T> {
  const signal = AbortSignal.any([request.signal, AbortSignal.timeout(request.timeoutMs)]);
  // An SDK does not watch the signal while it fetches an access token.
  const { promise: aborted, reject } = Promise.withResolvers<never>();
  const stop = (): void => reject(signal.reason);
  signal.addEventListener('abort', stop);
  try {
    signal.throwIfAborted();
    return await Promise.race([request.send(signal), aborted]);
  } catch (error) {
    if (error instanceof ModelError) throw error;
    if (!signal.aborted) throw request.explain(error, (text) => redact(text, request.secrets));
    if ((signal.reason as Error | undefined)?.name !== 'TimeoutError')
      throw badReply('The request was cancelled', true);
    throw unreachable(`No answer within ${formatDuration(request.timeoutMs)}. If it needs longer, raise \`timeout\``);
  } finally {
    signal.removeEventListener('abort', stop);
  }
}

/** Anything shorter is a placeholder such as "none", and hiding it would garble ordinary words. */
const MIN_SECRET_CHARS = 7;

function redact(text: string, secrets: (string | undefined)[]): string {
  return secrets
    .flatMap((secret) => secret?.split(/\s+/) ?? [])
    .filter((secret) => secret.length >= MIN_SECRET_CHARS)
    .reduce((hidden, secret) => hidden.replaceAll(secret, '[hidden]'), text);
}

/** A proxy answers with a whole page, of which only the title says anything. */
function oneLine(text: string): string {
  const title = /<title>([^<]*)<\/title>/i.exec(text)?.[1];
  return clip((title ?? text).replace(/[\s\p{Cc}]+/gu, ' ').trim(), MAX_DETAIL_CHARS);
}
