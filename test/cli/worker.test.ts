import { afterAll, expect, test } from '@jest/globals';
import { findTemporalCli } from '../../src/local/temporal-cli.ts';
import { createProject, onSharedServer } from '../support/cli.ts';
import { eventually } from '../support/processes.ts';
import { ASKS, createShop } from './shop.ts';

const [killed, drained] = [createShop(onSharedServer()), createShop(onSharedServer())];
afterAll(() => Promise.all([killed.remove(), drained.remove()]));

test.concurrent(
  "a worker killed while a question waits, then Temporal's own signal: one read, one purchase",
  async () => {
    const worker = await killed.startWorker();
    const waiting = killed.start([...killed.order('motor'), '--json']);
    const [, id] = await waiting.prints(ASKS);
    await worker.stop('SIGKILL');
    await killed.startWorker();

    const input = JSON.stringify({ id, approved: true, by: 'ops' });
    const signal = ['workflow', 'signal', '-w', 'motor', '--name', 'decide', '--input', input];
    expect(await killed.spawn(await findTemporalCli(), signal).ended).toMatchObject({ code: 0 });

    const { status, writes } = JSON.parse((await waiting.ended).stdout);
    expect({ status, writes }).toMatchObject({ status: 'completed', writes: [{ status: 'done', approvedBy: 'ops' }] });
    expect(killed.purchases('motor')).toEqual([{ part: 'motor', amount: 5000 }]);
    expect(killed.reads('motor')).toHaveLength(1);
  },
);

test.concurrent('on SIGTERM a worker finishes the write in flight, so that its outcome is known', async () => {
  const worker = await drained.startWorker();
  const waiting = drained.start(['call', 'buy', '{"part":"pump","amount":5,"until":"released"}']);
  await eventually(() => drained.purchases('pump').length > 0);
  const stopped = worker.stop('SIGTERM');
  await worker.prints(/Letting the calls in flight finish/);
  drained.write('released', '');
  expect((await stopped).code).toBe(0);

  await drained.startWorker();
  expect(await waiting.ended).toMatchObject({ code: 0, stdout: expect.stringContaining('receipt for pump') });
  expect(drained.purchases('pump')).toHaveLength(1);
});

test.concurrent('a worker says when its config has changed', async () => {
  const project = createProject({ 'toolwright.config.mjs': 'export default {};' }, onSharedServer());
  const worker = project.start(['worker']);
  await worker.prints(/The worker is running/);
  // The watch takes its first look a moment after it is set.
  const editing = setInterval(() => project.write('toolwright.config.mjs', 'export default { tools: [] };'), 200);
  await worker.prints(/has changed/).finally(() => clearInterval(editing));
  const { stderr } = await worker.stop('SIGTERM').finally(() => project.remove());
  expect(stderr).toMatch(/toolwright.config.mjs has changed.* until you restart it/);
});
