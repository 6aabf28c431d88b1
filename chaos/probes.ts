/** Preloaded into each worker. It finds the points of an attempt that lie outside a tool's code, in any build. */
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { PostgresDriver, SqliteDriver, type DatabaseConnection, type Driver } from 'kysely';
import type { Point } from './plan.ts';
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

/** The parameters of each connection's open transaction. */
const transactions = new WeakMap<DatabaseConnection, unknown[]>();
const watched = new WeakSet<DatabaseConnection>();

function watch(connection: DatabaseConnection): void {
  watched.add(connection);
  const execute = connection.executeQuery.bind(connection);
  connection.executeQuery = (query, ...rest) => {
    transactions.get(connection)?.push(...query.parameters);
    return execute(query, ...rest);
  };
}

// A claim is the transaction that stores the status `started` and the call's arguments.
for (const driver of [SqliteDriver.prototype, PostgresDriver.prototype] as Driver[]) {
  // oxlint-disable-next-line typescript/unbound-method -- each is called with its `this` below
  const { beginTransaction, commitTransaction } = driver;
  driver.beginTransaction = function (connection, settings) {
    if (!watched.has(connection)) watch(connection);
    transactions.set(connection, []);
    return beginTransaction.call(this, connection, settings);
  };
  driver.commitTransaction = async function (connection) {
    const parameters = transactions.get(connection) ?? [];
    transactions.delete(connection);
    await commitTransaction.call(this, connection);
    const op = parameters.includes('started') && /"op":"([\w-]+)"/.exec(parameters.join(' '))?.[1];
    if (op) pass('claimed', op);
  };
}
