/** The outside world. It records each request that it receives, and knows nothing of Toolwright's store. */
import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import { connect, type AddressInfo } from 'node:net';
import { now } from './clock.ts';
import { SMALL, type Moment, type Write } from './scenario.ts';
import type { Sign } from './steps.ts';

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
}

export interface Received extends Sent {
  op: string;
  at: number;
  /** The write took effect by this request. */
  made: boolean;
  /** What it was answered with, which no rehearsal can know. */
  receipt: string;
}

export class Service {
  readonly received: Received[] = [];
  /** The ops whose outcome a tool's `reconcile` asked about, and those that it was told had not happened. */
  readonly lookedUp = new Set<string>();
  readonly disowned = new Set<string>();
  /** Sprung once, by the next write. The request waits for it. */
  trap?: { moment: Moment; spring(pid: number): Promise<void> };
  /** By run, what is told of each sign of its plan's steps. The request waits for it. */
  readonly watchers = new Map<string, (sign: Sign, pid: number) => Promise<void>>();
  readonly #writes: Map<string, Write>;
  readonly #server = createServer((request, response) => {
    const { pathname, searchParams } = new URL(request.url!, 'http://service');
    this.#answer(pathname, JSON.parse(searchParams.get('sent')!) as Sent, response).catch(() => response.destroy());
  });
  #rates = 0;

  constructor(writes: Map<string, Write>) {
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
    return this.received.find((request) => request.op === op && request.made)?.receipt;
  }

  async #answer(path: string, sent: Sent, response: ServerResponse): Promise<unknown> {
    const { key, pid, runId } = sent;
    const { op } = sent.args;
    const reply = (status: number, more?: object): unknown =>
      response.writeHead(status, { connection: 'close' }).end(JSON.stringify({ happened: this.happened(op), ...more }));
    const signal = async (sign: Sign): Promise<void> => this.watchers.get(runId)?.(sign, pid);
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
    const request = { ...sent, op, at: now(), made: false, receipt: `receipt-${this.received.length}` };
    this.received.push(request);
    const { mood: planned, bait } = this.#writes.get(op)!;
    const mood = earlier.length === 0 || (planned === 'refuse' && path === '/write/first') ? planned : 'fine';
    if (mood === 'refuse') return reply(503);
    if (mood === 'hang-up-before') return response.destroy();

    const trap = bait ? undefined : this.trap;
    if (trap) this.trap = undefined;
    if (trap?.moment === 'before') return trap.spring(pid).finally(() => response.destroy());
    request.made = key === undefined || !earlier.some((each) => each.made && each.key === key);
    if (trap?.moment === 'after') await trap.spring(pid);
    await signal('written');
    if (mood === 'hang-up-after') response.destroy();
    else reply(200, { receipt: this.receiptOf(op) });
    return trap?.moment === 'answered' && trap.spring(pid);
  }
}
