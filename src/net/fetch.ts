interface Dispatcher {
  dispatch(options: object, handler: unknown): boolean;
}

/** Where Node's `fetch` keeps its connections, and where a proxy is set for the whole process. */
const GLOBAL_DISPATCHER = Symbol.for('undici.globalDispatcher.1');

const dispatcher: Dispatcher = {
  dispatch: (options, handler) =>
    (Reflect.get(globalThis, GLOBAL_DISPATCHER) as Dispatcher).dispatch(
      { ...options, headersTimeout: 0, bodyTimeout: 0 },
      handler,
    ),
};

/** `fetch`, which only its signal ends. By itself, `fetch` gives up after five silent minutes. */
export const patientFetch: typeof fetch = (input, init) => fetch(input, { dispatcher, ...init } as RequestInit);
