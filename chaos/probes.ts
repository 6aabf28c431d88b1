/** Preloaded into each worker. It finds the points of an attempt that lie outside a tool's code, in any build. */
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { Ledger } from '../dist/store/ledger.js';
import { undoOf } from './names.ts';
import type { Point } from './scenario.ts';
import { pass } from './traps.ts';

function passWith(point: Point, message: unknown): void {
  const op = /^\/write[^?]*\?op=([\w-]+)/.exec((message as { request: { path: string } }).request.path)?.[1];
  if (op) pass(point, op);
}

const onSending = (message: unknown): void => passWith('sending', message);

subscribe('undici:request:create', (message) => {
  // `ctx.fetch` makes its last check on this channel. Subscribing anew puts `sending` after that check.
  unsubscribe('undici:client:sendHeaders', onSending);
  subscribe('undici:client:sendHeaders', onSending);
  passWith('connecting', message);
});

// A claim is the transaction of the ledger that reports a call's arguments and lets it be sent.
// oxlint-disable-next-line typescript/unbound-method -- it is called with its `this` below
const { locked } = Ledger.prototype;
Ledger.prototype.locked = async function <T>(names: string[], work: (ledger: Ledger) => Promise<T>): Promise<T> {
  let op: string | undefined;
  const result = await locked.call<Ledger, [string[], typeof work], Promise<T>>(this, names, (ledger) => {
    const report = ledger.report.bind(ledger);
    ledger.report = (execution, line, ...rest) => {
      op = /"op":"([\w-]+)"/.exec(JSON.stringify(line.args))?.[1];
      if (op && line.tool.startsWith('undo:')) op = undoOf(op);
      return report(execution, line, ...rest);
    };
    return work(ledger);
  });
  if (op && (result as { verdict?: string } | undefined)?.verdict === 'send') pass('claimed', op);
  return result;
};
