import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { Client, Connection } from '@temporalio/client';
import { joinServer, leaseServer } from '../../src/local/lease.ts';
import { eventually, processesMentioning } from '../support/processes.ts';

const root = mkdtempSync(join(tmpdir(), 'lease-'));
afterAll(() => rmSync(root, { recursive: true }));

async function withClient(address, use) {
  const connection = await Connection.connect({ address });
  return use(new Client({ connection })).finally(() => connection.close());
}

test('concurrent leases share one server, which keeps its state and goes with the last of them', async () => {
  const home = join(root, `a long name with spaces ${'x'.repeat(120)}`);
  expect(await joinServer({ home })).toBeUndefined();
  const leases = await Promise.all([1, 2, 3].map(() => leaseServer({ home })));
  expect(new Set(leases.map((lease) => lease.address)).size).toBe(1);

  await leases[0].release();
  await leases[1].release();
  const searchAttributes = { ToolwrightScope: ['acme'], ToolwrightWaiting: [true] };
  await withClient(leases[2].address, (client) =>
    client.workflow.start('any', { workflowId: 'kept', taskQueue: 'none', searchAttributes }),
  );
  await leases[2].release();
  expect(processesMentioning(join(home, 'temporal.db'))).toEqual([]);

  const again = await leaseServer({ home, serves: 'orders' });
  const described = await withClient(again.address, (client) => client.workflow.getHandle('kept').describe());
  expect(described.searchAttributes).toMatchObject(searchAttributes);
  const later = await joinServer({ home });
  expect([again.served, later.served]).toEqual([[], ['orders']]);
  await Promise.all([again.release(), later.release()]);
});

test('the server goes when its only holder is killed', async () => {
  const home = join(root, 'holder');
  const script = `
    const { leaseServer } = await import(${JSON.stringify(new URL('../../src/local/lease.ts', import.meta.url))});
    console.log((await leaseServer({ home: process.argv[1] })).address);
    process.stdin.resume();`;
  const holder = spawn(process.execPath, ['--input-type=module', '-e', script, home]);
  await once(holder.stdout, 'data');
  expect(processesMentioning(join(home, 'temporal.db'))).not.toEqual([]);
  holder.kill('SIGKILL');
  await eventually(() => processesMentioning(home).length === 0);
});

test('a killed keeper takes its server along, and the next lease starts afresh', async () => {
  const home = join(root, 'keeper');
  const lease = await leaseServer({ home });
  process.kill(processesMentioning(home).find(({ command }) => command.includes('keeper.ts')).pid, 'SIGKILL');
  await lease.ended;
  await eventually(() => processesMentioning(home).length === 0);
  const next = await leaseServer({ home, ui: true });
  expect((await fetch(next.uiUrl)).status).toBe(200);
  await next.release();
});

test('a port in use, a home that is a file and a damaged database are each named', async () => {
  const taken = createServer().listen(0, '127.0.0.1');
  await once(taken, 'listening');
  const { port } = taken.address();
  await expect(leaseServer({ home: join(root, 'port'), port })).rejects.toThrow(`Port ${port} is in use`);
  taken.close();

  writeFileSync(join(root, 'file'), '');
  await expect(leaseServer({ home: join(root, 'file') })).rejects.toThrow(/Cannot keep .*file.*TOOLWRIGHT_HOME/);

  writeFileSync(join(root, 'port', 'temporal.db'), 'not a database '.repeat(100));
  await expect(leaseServer({ home: join(root, 'port') })).rejects.toThrow(/did not start: .*not a database/);
});
