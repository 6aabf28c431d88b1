import { runInThisContext } from 'node:vm';

/** Node's own global object, where `fetch` keeps its connections. Jest gives each test file another. */
const node = runInThisContext('globalThis') as object;

/** Scales down the five minutes after which `fetch` gives up on a silent server. */
export async function withFetchGivingUpAfter(headersTimeout: number, work: () => Promise<void>): Promise<void> {
  // Node makes its dispatcher when any part of `fetch` is first used.
  await new Response().text();
  const keys = Object.getOwnPropertySymbols(node).filter((key) =>
    key.description?.startsWith('undici.globalDispatcher'),
  );
  const originals = keys.map((key) => Reflect.get(node, key));
  for (const [at, key] of keys.entries()) {
    const dispatch = (options: object, handler: unknown) =>
      originals[at].dispatch({ headersTimeout, ...options }, handler);
    Reflect.set(node, key, { dispatch });
  }
  try {
    await work();
  } finally {
    keys.forEach((key, at) => Reflect.set(node, key, originals[at]));
  }
}
