/** `ctx.fetch`: `fetch` that keeps to its attempt, and knows whether any request has left. */
import { AsyncLocalStorage } from 'node:async_hooks';
import { subscribe } from 'node:diagnostics_channel';
import type { Socket } from 'node:net';
import { patientFetch } from '../net/fetch.ts';

interface Outgoing {
  /** `queued` once the HTTP client has it. A `fetch` that a test has replaced never gets so far. */
  state: 'called' | 'queued' | 'left';
  /** It may change something, and has had no response. */
  isOpen: boolean;
  isOver(): boolean;
}

const calling = new AsyncLocalStorage<Outgoing>();
const requests = new WeakMap<object, Outgoing>();
let isWatching = false;

/** Node's HTTP client announces each request, and again just before it writes the first byte. */
function watchRequests(): void {
  if (isWatching) return;
  isWatching = true;
  subscribe('undici:request:create', (message) => {
    const outgoing = calling.getStore();
    if (!outgoing) return;
    if (outgoing.state === 'called') outgoing.state = 'queued';
    requests.set((message as { request: object }).request, outgoing);
  });
  subscribe('undici:client:sendHeaders', (message) => {
    const { request, socket } = message as { request: object; socket: Socket };
    const outgoing = requests.get(request);
    if (outgoing?.isOver()) socket.destroy();
    else if (outgoing) outgoing.state = 'left';
  });
}

export class AttemptFetch {
  readonly #signal: () => AbortSignal;
  readonly #isWrite: boolean;
  readonly #outgoing: Outgoing[] = [];
  readonly #closed = new AbortController();

  /** `signal` must look at the clock each time, because a worker that was frozen wakes before its timers fire. */
  constructor(signal: () => AbortSignal, isWrite: boolean) {
    this.#signal = signal;
    this.#isWrite = isWrite;
  }

  readonly fetch: typeof fetch = async (input, init) => {
    const asked = new Request(input, init);
    const signal = AbortSignal.any([this.#signal(), this.#closed.signal, asked.signal]);
    signal.throwIfAborted();
    // A redirect may mean that the write was made. As a response, a tool would take it for a refusal.
    const redirect = this.#isWrite && asked.redirect === 'follow' ? 'error' : asked.redirect;
    const outgoing: Outgoing = {
      state: 'called',
      isOpen: !['GET', 'HEAD'].includes(asked.method),
      isOver: () => this.#signal().aborted || this.#closed.signal.aborted,
    };
    this.#outgoing.push(outgoing);
    watchRequests();
    // A tool's own dispatcher keeps its own limits.
    const send = init?.dispatcher ? fetch : patientFetch;
    const response = await calling.run(outgoing, () => send(asked, { dispatcher: init?.dispatcher, signal, redirect }));
    outgoing.state = 'left';
    outgoing.isOpen = false;
    return response;
  };

  /** Its last request left and got no answer, so the tool cannot know that nothing happened. */
  get isInDoubt(): boolean {
    const last = this.#outgoing.at(-1);
    return this.#isWrite && last?.state === 'left' && last.isOpen;
  }

  /** Nothing more is sent. Says whether anything may have been. */
  close(): boolean {
    this.#closed.abort(new Error('This attempt of the tool has ended.'));
    return this.#outgoing.some(({ state }) => state !== 'queued');
  }
}
