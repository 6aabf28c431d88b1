/** By itself, `fetch` gives up after five silent minutes. A dispatcher of ours would replace the user's, and their proxy. */
import { AsyncLocalStorage } from 'node:async_hooks';
import { subscribe } from 'node:diagnostics_channel';

const patient = new AsyncLocalStorage<true>();

subscribe('undici:request:create', (message) => {
  if (patient.getStore())
    Object.assign((message as { request: object }).request, { headersTimeout: 0, bodyTimeout: 0 });
});

/** Only its signal ends a request that `work` makes, whichever library makes it. */
export function patiently<T>(work: () => T): T {
  return patient.run(true, work);
}

export const patientFetch: typeof fetch = (input, init) => patiently(() => fetch(input, init));
