import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterEach } from '@jest/globals';
import { Client as Temporal, Connection } from '@temporalio/client';
import { DefaultLogger } from '@temporalio/worker';
import { createClient, type ClientOptions } from '../../src/client.ts';
import type { Config } from '../../src/config/config.ts';
import { createWorker } from '../../src/worker.ts';
import { emptySchema } from './postgres.ts';
import { scratchFolder } from './scratch.ts';

const cleanups: (() => unknown)[] = [];

afterEach(async () => {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
});

/** Runs when the current test has ended, latest first. */
export function afterTest(cleanup: () => unknown) {
  cleanups.push(cleanup);
}

/** Polls until `probe` gives something truthy. Only the test's own timeout ends the wait. */
export async function until<T>(probe: () => T | Promise<T>): Promise<NonNullable<T>> {
  let over = false;
  afterTest(() => (over = true));
  for (;;) {
    const value = await probe();
    if (value) return value;
    if (over) throw new Error('The test ended while it still waited.');
    await sleep(20);
  }
}

/**
 * A real worker and client on the suite's Temporal server, with a task queue and a store of their own.
 * Everything is closed when the test ends. `workers: 0` starts none.
 */
export async function harness(
  config: Config = {},
  { workers = 1, ...given }: ClientOptions & { workers?: number } = {},
) {
  const home = scratchFolder('toolwright');
  afterTest(() => rmSync(home, { recursive: true, force: true }));
  const settings = {
    address: process.env.TEST_TEMPORAL_ADDRESS!,
    taskQueue: randomUUID(),
    home,
    databaseUrl: process.env.TEST_POSTGRES_URL && (await emptySchema(process.env.TEST_POSTGRES_URL)),
    ...given,
    connection: undefined,
  };
  const base = { models: [], modelPatience: { outage: '2s' }, ...config };
  const client = await createClient({ config: base, ...settings });
  afterTest(() => client.close());

  /** Another worker on the same queue and store, with `changes` to the config. */
  async function startWorker(changes: Config = {}) {
    const worker = await createWorker({
      config: { ...base, ...changes },
      ...settings,
      logger: new DefaultLogger('ERROR'),
    });
    const running = worker.run();
    const stop = () => worker.shutdown().then(() => running);
    afterTest(stop);
    return { stop };
  }
  const started = [];
  while (started.length < workers) started.push(await startWorker());

  const connection = Connection.lazy({ address: settings.address });
  afterTest(() => connection.close());
  const temporal = new Temporal({ connection, dataConverter: given.dataConverter });

  return {
    client,
    settings,
    /** A plain Temporal client, as another language would use. */
    temporal,
    workers: started,
    startWorker,
    run: async (...args: Parameters<typeof client.run>) => (await client.run(...args)).result(),
    exec: async (...args: Parameters<typeof client.exec>) => (await client.exec(...args)).result(),
    call: async (...args: Parameters<typeof client.call>) => (await client.call(...args)).result(),

    /** Waits until the run has exactly `count` open questions. Fails if it ends first. */
    questions: (run: Awaited<ReturnType<typeof client.getRun>>, count = 1) =>
      until(async () => {
        const open = await client.approvals({ runId: run.id });
        if (open.length === count) return open;
        if (['running', 'waiting'].includes(await run.status())) return undefined;
        throw new Error(`The run ended without asking: ${JSON.stringify(await run.result())}`);
      }),

    /** Resets the run's workflow to its start, and gives the new workflow run. */
    reset: async (workflowId: string) => {
      const { runId } = await temporal.workflowService.resetWorkflowExecution({
        namespace: 'default',
        workflowExecution: { workflowId, runId: (await temporal.workflow.getHandle(workflowId).describe()).runId },
        workflowTaskFinishEventId: 4,
        requestId: randomUUID(),
      });
      return temporal.workflow.getHandle(workflowId, runId);
    },

    /** The run's Temporal history, one for each continue-as-new, oldest first. */
    histories: async (runId: string) => {
      const all = [await temporal.workflow.getHandle(runId).fetchHistory()];
      for (
        let earlier;
        (earlier = all[0]!.events![0]!.workflowExecutionStartedEventAttributes!.continuedExecutionRunId);
      ) {
        all.unshift(await temporal.workflow.getHandle(runId, earlier).fetchHistory());
      }
      return all;
    },
  };
}

export type Harness = Awaited<ReturnType<typeof harness>>;
