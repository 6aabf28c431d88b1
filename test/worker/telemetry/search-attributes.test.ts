import { randomUUID } from 'node:crypto';
import { expect, test } from '@jest/globals';
import { Client, Connection } from '@temporalio/client';
import { createWorker } from '../../../src/index.ts';
import { afterTest, harness, until } from '../../support/harness.ts';
import { buy } from './tools.ts';

test('on the embedded server, runs are found by scope and by whether they wait', async () => {
  const h = await harness({ tools: [buy] });
  const scope = randomUUID();
  const [run, elsewhere] = await Promise.all(
    [scope, 'elsewhere'].map((each) => h.client.call('buy', {}, { scope: each })),
  );
  const [[question]] = await Promise.all([h.questions(run), h.questions(elsewhere)]);
  const found = (waiting) =>
    until(async () => {
      const query = `ToolwrightScope = '${scope}' AND ToolwrightWaiting = ${waiting}`;
      const runs = await Array.fromAsync(h.temporal.workflow.list({ query }), ({ workflowId }) => workflowId);
      return runs.length > 0 && runs;
    });
  expect(await found(true)).toEqual([run.id]);
  await h.client.decide(question.id, { approved: true });
  expect(await found(false)).toEqual([run.id]);
});

const [KEYWORD, BOOL] = [2, 5];

test.each([
  ['lacks them', {}],
  ['has one', { ToolwrightWaiting: BOOL }],
  ['has one of the wrong type', { ToolwrightScope: KEYWORD, ToolwrightWaiting: KEYWORD }],
])(
  'in a namespace that %s, a run waits and ends all the same, and doctor says what to add',
  async (_, searchAttributes) => {
    const connection = await Connection.connect({ address: process.env.TEST_TEMPORAL_ADDRESS });
    afterTest(() => connection.close());
    const namespace = randomUUID();
    await connection.workflowService.registerNamespace({
      namespace,
      workflowExecutionRetentionPeriod: { seconds: 86_400 },
    });
    const temporal = new Client({ connection, namespace });
    await until(() => temporal.workflow.count('').catch(() => undefined));

    for (const name of Object.keys(searchAttributes)) {
      await connection.operatorService.addSearchAttributes({
        namespace,
        searchAttributes: { [name]: searchAttributes[name] },
      });
      await until(() => temporal.workflow.count(`${name} IS NULL`).catch(() => undefined));
    }

    const h = await harness({ tools: [buy] }, { namespace });
    const worker = await createWorker({ config: { models: [] }, ...h.settings });
    afterTest(() => worker.shutdown());
    expect((await worker.check())[0].detail).toMatch('search attributes off: add ToolwrightScope (Keyword) and');
    const run = await h.client.call('buy');
    const [question] = await h.questions(run);
    await h.client.decide(question.id, { approved: true });
    expect(await run.result()).toMatchObject({ status: 'completed' });
    const { raw } = await temporal.workflow.getHandle(run.id).describe();
    expect(JSON.stringify(raw.workflowExecutionInfo.searchAttributes ?? {})).not.toContain('Toolwright');
  },
);
