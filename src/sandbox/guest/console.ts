import { log } from './outbox.ts';
import { show } from './show.ts';

function print(...values: unknown[]): void {
  const [first, ...rest] = values;
  if (typeof first !== 'string' || rest.length === 0) return log(values.map(show).join(' '));
  const filled = first.replace(/%[sdifoOj]/g, (mark) => (rest.length > 0 ? show(rest.shift()) : mark));
  log([filled, ...rest.map(show)].join(' '));
}

function assert(holds: unknown, ...values: unknown[]): void {
  if (!holds) print('Assertion failed', ...values);
}

const PRINTING = ['log', 'info', 'warn', 'error', 'debug', 'trace', 'dir', 'table', 'group'];
const SILENT = ['groupEnd', 'time', 'timeEnd', 'timeLog', 'count', 'clear'];

export const guestConsole = {
  ...Object.fromEntries(PRINTING.map((name) => [name, print])),
  ...Object.fromEntries(SILENT.map((name) => [name, (): void => {}])),
  assert,
};
