// 2,000 programs that wait for a person, on a worker in its own process.
import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import pLimit from 'p-limit';
import pidusage from 'pidusage';
import { reservePort } from '../src/local/ports.ts';
import { medians, row, type Row } from './measure.ts';
import { openStage } from './stage.ts';
import { BIN } from './start-up.ts';

const RUNS = 2000;
/** A little longer than an isolate stays parked. */
const SETTLE_MS = 35_000;

const CONFIG = `import { defineTool, z } from 'toolwright';
  const buy = defineTool({ name: 'buy', description: 'Gives n', input: z.object({ n: z.number() }), effect: 'write',
    expose: 'both', confirm: true, run: ({ n }) => n });
  export default { tools: [buy] };`;

export async function benchWaiting(): Promise<Row[]> {
  await using stage = await openStage();
  const { address, home, client } = stage;
  writeFileSync(join(home, 'toolwright.config.mjs'), CONFIG);
  const where = { cwd: home, env: { PATH: process.env.PATH, TEMPORAL_ADDRESS: address, TOOLWRIGHT_HOME: home } };
  const port = await reservePort();
  const worker = spawn(process.execPath, [BIN, 'worker', '--metrics', String(port)], {
    ...where,
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  let peak = 0;
  const sampling = setInterval(
    () => void pidusage(worker.pid!).then(({ memory }) => (peak = Math.max(peak, memory))),
    500,
  );
  try {
    const limit = pLimit(20);
    const runs = await limit.map(Array(RUNS).keys(), (n) => client.exec('return tools.buy(input)', { input: { n } }));
    while ((await client.approvals()).length < RUNS) await sleep(2000);
    await sleep(SETTLE_MS);

    const metrics = await (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
    const isolates = Number(/^toolwright_isolates (\d+)/m.exec(metrics)![1]);
    const { listing } = await medians(5, {
      async listing() {
        const { stdout } = await promisify(execFile)(process.execPath, [BIN, 'approvals', '--json'], {
          ...where,
          maxBuffer: Infinity,
        });
        assert.equal((JSON.parse(stdout) as unknown[]).length, RUNS);
      },
    });

    await limit.map(await client.approvals(), ({ id }) =>
      client.decide(id, { approved: true }).catch((error: unknown) => {
        assert.equal(worker.exitCode ?? worker.signalCode, null, 'The worker has stopped.');
        // A worker that is behind confirms late. The answer is saved, and the run's result shows that it counted.
        if (!String(error).includes('saved the answer')) throw error;
        console.error(String(error));
      }),
    );
    const results = await limit.map(runs, (run) => run.result());
    const unfinished = results.filter(({ result }, n) => result !== n).length;
    const none = { against: 'All runs', theirs: RUNS, target: 0 };
    return [
      row({ work: 'Isolates held by 2,000 waiting runs', ours: isolates, ...none, unit: '' }),
      row({
        work: "The worker's peak memory, from their start to their end",
        ours: peak / 1e6,
        against: '1 GB',
        theirs: 1000,
        unit: 'MB',
        target: 1,
      }),
      row({ work: 'toolwright approvals, listing them', ours: listing, against: 'A second', theirs: 1000, target: 1 }),
      row({ work: 'Runs that did not finish once approved', ours: unfinished, ...none, unit: '' }),
    ];
  } finally {
    clearInterval(sampling);
    pidusage.clear();
    if (worker.kill()) await once(worker, 'exit');
  }
}
