/** The outside world. It records each request that it receives, and knows nothing of Toolwright's store. */
import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import { connect, type AddressInfo } from 'node:net';
import { now } from './clock.ts';
import { jobIdOf, originalOf } from './names.ts';
import { SMALL, type Moment, type Write } from './scenario.ts';
import type { Sign, Watcher } from './steps.ts';
import type { Webhook } from './webhook.ts';

export interface Sent {
  /** As the tool got them. */
  args: { op: string; amount: number };
  runId: string;
  pid: number;
  /** When the tool's `run` began, and when it called `fetch`. */
  beganAt: number;
  sentAt: number;
  /** An idempotency key, which it honours. */
  key?: string;
  /** Its `ctx.idempotencyKey`, which is only noted. */
  writeKey?: string;
  /** For an undo, what it was told of its write. */
  undoes?: { key: string; receipt: string };
}

export interface Received extends Sent {
  op: string;
  path: string;
  at: number;
  /** The write took effect by this request. */
  made: boolean;
  /** What it was answered with, which no rehearsal can know. */
  receipt: string;
}

/** The request that made this write, unless it has been undone since. For an undo, unless its write has been made anew. */
export function standingIn(received: Received[], op: string): Received | undefined {
  const last = received.findLast((request) => request.made && originalOf(request.op) === originalOf(op));
  return last?.op === op ? last : undefined;
}

export class Service {
  readonly received: Received[] = [];
  /** The ops whose outcome a tool's `reconcile` asked about, and those that it was told had not happened. */
  readonly lookedUp = new Set<string>();
  readonly disowned = new Set<string>();
  /** Sprung once, by the next write. The request waits for it. */
  trap?: { moment: Moment; spring(pid: number): Promise<void> };
  /** By job, what is told of each sign of its runs. The request waits for it. */
  readonly watchers = new Map<string, Watcher>();
  /** The jobs whose first run has ended. */
  readonly reopened = new Set<string>();
  readonly webhook: Webhook;
  readonly #writes: Map<string, Write>;
  readonly #server = createServer((request, response) => {
    const { pathname, searchParams } = new URL(request.url!, 'http://service');
    this.#answer(pathname, JSON.parse(searchParams.get('sent')!) as Sent, response).catch(() => response.destroy());
  });
  #rates = 0;

  constructor(writes: Map<string, Write>, webhook: Webhook) {
    this.webhook = webhook;
    this.#writes = writes;
  }

  /** Gives its address, and one that refuses every connection. */
  async listen(): Promise<{ url: string; refusingUrl: string }> {
    // The near end of a connection that stays open is a port where nothing listens, and that nothing else can take.
    this.#server.requestTimeout = this.#server.headersTimeout = 0;
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    const { port } = this.#server.address() as AddressInfo;
    const holder = connect({ host: '127.0.0.1', port, localAddress: '127.0.0.1' }).on('error', () => {});
    await once(holder, 'connect');
    return { url: `http://127.0.0.1:${port}`, refusingUrl: `http://127.0.0.1:${holder.localPort}` };
  }

  close(): void {
    this.#server.close().closeAllConnections();
  }

  happened(op: string): boolean {
    return this.receiptOf(op) !== undefined;
  }

  receiptOf(op: string): string | undefined {
    return standingIn(this.received, op)?.receipt;
  }

  async #answer(path: string, sent: Sent, response: ServerResponse): Promise<unknown> {
    const { key, pid, runId, writeKey } = sent;
    const { op } = sent.args;
    const reply = (status: number, more?: object): unknown =>
      response.writeHead(status, { connection: 'close' }).end(JSON.stringify({ happened: this.happened(op), ...more }));
    const signal = async (sign: Sign): Promise<boolean | undefined> =>
      this.watchers.get(jobIdOf(runId))?.(sign, pid, { runId, op });
    const isOpen = this.reopened.has(jobIdOf(runId));
    if (path === '/gate') return reply(200, { open: isOpen });
    if (path === '/sign') return signal(op as Sign).then(() => reply(200));
    if (path === '/price') {
      if (op === 'last') await signal('read');
      return reply(200, { price: this.received.some((request) => request.runId === runId) ? SMALL + 1 : SMALL });
    }
    if (path === '/rate') return reply(this.#rates++ % 8 < 4 ? 200 : 503);
    if (path === '/lookup') {
      this.lookedUp.add(op);
      if (!this.happened(op)) this.disowned.add(op);
      return reply(200);
    }

    const earlier = this.received.filter((each) => each.op === op);
    const request = { ...sent, op, path, at: now(), made: false, receipt: `receipt-${this.received.length}` };
    this.received.push(request);
    const { mood: planned, ending: first, bait } = this.#writes.get(op)!;
    const lasts = planned === 'closed' || (planned === 'refuse' && path === '/write/first' && !sent.undoes);
    const mood = earlier.length === 0 || lasts ? planned : 'fine';
    if (mood === 'refuse') return reply(503);
    if (mood === 'decline' || (mood === 'closed' && !isOpen)) return reply(409);
    if (mood === 'hang-up-before' || (await signal('received'))) return response.destroy();

    const trap = bait ? undefined : this.trap;
    if (trap) this.trap = undefined;
    if (trap?.moment === 'before') return trap.spring(pid).finally(() => response.destroy());
    const isFirst = !this.webhook.accepted.some((each) => each.op === op);
    const ending = first && (isFirst ? first : ({ when: 'soon', word: 'result' } as const));
    const isKnown = key !== undefined && this.received.some((each) => each.op === op && each.made && each.key === key);
    request.made = !isKnown && ending?.word !== 'error';
    const timeout =
      ending && (await this.webhook.accept({ ...ending, op, runId, key: writeKey!, at: request.at }, request.receipt));
    if (trap?.moment === 'after') await trap.spring(pid);
    await signal('written');
    if (mood === 'hang-up-after') response.destroy();
    else reply(200, { receipt: this.receiptOf(op), timeout });
    return trap?.moment === 'answered' && trap.spring(pid);
  }
}
