/** How a model's requests reach the network. */
import { AsyncLocalStorage } from 'node:async_hooks';
import { credentials } from '../domain/secrets.ts';
import { patientFetch } from '../net/fetch.ts';
import { keepingDigits } from './digits.ts';
import { failureIn, type Explaining } from './refusals.ts';

/** Only its signal ends the request. A redirect is not followed, since that would hand the key to whichever host it names. */
const fetchOnce: typeof fetch = (url, init) => patientFetch(url, { ...init, redirect: 'manual' });

/** The body of a model's answer. A failure that it reports, under any status, is thrown as a `ModelError`. */
export async function fetchAnswer(
  url: Parameters<typeof fetch>[0],
  init: RequestInit,
  explaining: Explaining,
): Promise<string> {
  const response = await fetchOnce(url, init);
  const text = await response.text();
  const answer = { status: response.status, headers: Object.fromEntries(response.headers), text };
  const failure = failureIn(answer, explaining);
  if (failure) throw failure;
  return text;
}

/** What a model's requests show of a set-up that its package keeps to itself. */
export interface Seen {
  secrets: string[];
  host: string;
}

const calls = new AsyncLocalStorage<Seen | undefined>();
let installed: typeof fetch | undefined;

/**
 * Stands between an AI SDK provider and the network, for the requests of `call` alone, and notes in `seen` what it sends.
 *
 * A language model takes no `fetch` once it is made, but every provider looks up the global one as it sends. Without
 * this, its requests would end after five minutes, follow redirects with their key, and have long numbers rounded.
 */
export function withOurFetch<T>(seen: Seen, call: () => T): T {
  if (globalThis.fetch !== installed) {
    const original = globalThis.fetch;
    globalThis.fetch = installed = (input, init) => {
      const current = calls.getStore();
      if (!current || init?.method !== 'POST') return original(input, init);
      return calls.run(undefined, () => send(input, init, current));
    };
  }
  return calls.run(seen, call);
}

async function send(input: Parameters<typeof fetch>[0], init: RequestInit, seen: Seen): Promise<Response> {
  const { hostname, searchParams } = new URL(input instanceof Request ? input.url : input);
  seen.host = hostname;
  seen.secrets.push(...credentials([...new Headers(init.headers), ...searchParams]).map(([, value = '']) => value));
  const response = await fetchOnce(input, init);
  if (response.status !== 200 || !response.headers.get('content-type')?.includes('json')) return response;
  const headers = [...response.headers].filter(([name]) => name !== 'content-length' && name !== 'content-encoding');
  return new Response(keepingDigits(await response.text()), { headers });
}
