/** How long a provider asks us to wait, wherever it says so. */
import { durationMs } from '../domain/duration.ts';

export interface WaitHints {
  headers: Record<string, string | undefined>;
  /** Google's, such as `'56s'`. */
  retryDelay?: string;
  seconds?: number;
  /** Whether a rate limit was hit. The time at which one resets comes with other answers too. */
  limited: boolean;
  said: string;
}

const IN_WORDS = /(?:try again|retry) (?:in|after) ((?:[\d.]+ ?(?:ms|seconds?|minutes?|[hms]))+)\b/i;

/** In milliseconds, from the most exact hint that there is. */
export function waitOf({ headers, retryDelay, seconds, limited, said }: WaitHints): number | undefined {
  // The server's own clock, so that a worker whose clock is off still waits as long as it is asked to.
  const now = Date.parse(headers.date ?? '') || Date.now();
  const after = headers['retry-after'] ?? '';
  const wait = [
    Number(headers['retry-after-ms']),
    Number.isNaN(Number(after)) ? Date.parse(after) - now : Number(after) * 1000,
    // Gemini rounds down to whole seconds: "56s" stands for up to 57, and "0s" for up to one.
    spanMs(retryDelay) + (/^\d+s$/.test(retryDelay ?? '') ? 1000 : 0),
    Number(seconds) * 1000,
    spanMs(IN_WORDS.exec(said)?.[1]),
    limited ? untilReset(headers, now) : 0,
  ].find((ms) => ms > 0 && Number.isFinite(ms));
  return wait === undefined ? undefined : Math.ceil(wait);
}

/** OpenRouter gives a time in milliseconds. OpenAI and Groq give a span for each limit, whether or not it is used up. */
function untilReset(headers: WaitHints['headers'], now: number): number {
  const spans = ['requests', 'tokens']
    .filter((limit) => headers[`x-ratelimit-remaining-${limit}`] === '0')
    .map((limit) => spanMs(headers[`x-ratelimit-reset-${limit}`]));
  return Math.max(Number(headers['x-ratelimit-reset'] ?? 0) - now || 0, ...spans);
}

/** Such as `'1m26.4s'`. */
function spanMs(text = ''): number {
  return (text.match(/[\d.]+ ?[a-z]+/gi) ?? []).reduce((sum, part) => sum + (durationMs(part) ?? 0), 0);
}
