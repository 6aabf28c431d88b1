/** By itself, `fetch` gives up after five silent minutes. A dispatcher of ours would replace the user's, and their proxy. */
import { AsyncLocalStorage } from 'node:async_hooks';
import { subscribe } from 'node:diagnostics_channel';

const patient = new AsyncLocalStorage<true>();

subscribe('undici:request:create', (message) => {
  if (patient.getStore())
    Object.assign((message as { request: object }).request, { headersTimeout: 0, bodyTimeout: 0 });
});

/** Only its signal ends the request. */
export const patientFetch: typeof fetch = (input, init) => patient.run(true, () => fetch(input, init));
