import { afterAll, expect, test } from '@jest/globals';
import { createShop } from '../../cli/shop.ts';
import { onSharedServer } from '../../support/cli.ts';
import { harness } from '../../support/harness.ts';

const settings = onSharedServer();
const shop = createShop({ ...settings, TOOLWRIGHT_LOG_FORMAT: 'json' });
afterAll(() => shop.remove());

const linesOf = (text) =>
  text
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));

test("every line on a worker's stderr is JSON: events, its own notes, Temporal's, and what tools print", async () => {
  const worker = await shop.startWorker();
  const own = { taskQueue: settings.TOOLWRIGHT_TASK_QUEUE, databaseUrl: `sqlite:${shop.folder}/.toolwright/store.db` };
  const h = await harness({}, { workers: 0, ...own });
  const options = { scope: 'acme', context: { user: 'private user' } };
  const { runId } = await h.call('get_price', { part: 'private part' }, options);
  await h.exec('throw new Error("two\\nlines\\u001b[2J")');
  const { stdout, stderr } = await worker.stop();
  expect(stdout).toBe('');

  const lines = linesOf(stderr);
  for (const line of lines) {
    expect(line).toMatchObject({ time: expect.stringMatching(/^\d{4}-.*Z$/), level: expect.any(String) });
  }
  expect(lines.filter((line) => line.runId === runId)).toMatchObject([
    { message: 'run.started', level: 'info', kind: 'call', scope: 'acme', traceId: expect.stringMatching(/^\w{32}$/) },
    { message: 'call.finished', tool: 'get_price', status: 'done', durationMs: expect.any(Number) },
    { message: 'run.finished', status: 'completed' },
  ]);
  expect(lines).toContainEqual(
    expect.objectContaining({ message: expect.stringContaining('looking up a price'), source: 'console' }),
  );
  expect(lines.findLast(({ message }) => message === 'run.finished').error.message).toContain('two\nlines');
  expect(stderr).not.toContain('private');
  expect(stderr).not.toContain('\u001b');
});

test('a worker that cannot start says why in a log line', async () => {
  const { code, stderr } = await shop.run(['worker', '--metrics', 'http://127.0.0.1:9464']);
  expect(code).toBe(2);
  expect(linesOf(stderr)).toMatchObject([{ level: 'error', message: expect.stringContaining('a port or HOST:PORT') }]);
});
