import { patientFetch } from '../net/fetch.ts';
import { failureIn, type Explaining } from './refusals.ts';

/** Only its signal ends the request. A redirect is not followed, since that would hand the key to whichever host it names. */
export const fetchOnce: typeof fetch = (url, init) => patientFetch(url, { ...init, redirect: 'manual' });

/** The body of a model's answer. A failure that it reports, under any status, is thrown as a `ModelError`. */
export async function fetchAnswer(
  url: Parameters<typeof fetch>[0],
  init: RequestInit,
  explaining: Explaining,
): Promise<string> {
  const response = await fetchOnce(url, init);
  const text = await response.text();
  const failure = failureIn(
    { status: response.status, headers: Object.fromEntries(response.headers), text },
    explaining,
  );
  if (failure) throw failure;
  return text;
}
