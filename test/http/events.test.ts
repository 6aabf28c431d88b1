import { createHmac } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { createClient } from '../../src/client.ts';
import { openStore } from '../../src/store/store.ts';
import { createProject, onSharedServer } from '../support/cli.ts';
import { afterTest, until } from '../support/harness.ts';
import { serveJson } from '../support/json-server.ts';
import { purchase, served } from './support.ts';

const TYPES = ['approval.requested', 'approval.settled', 'run.finished'];

const example = (file) => readFileSync(new URL(`../../examples/webhook/${file}`, import.meta.url));

async function approvedPurchase(api) {
  const { id, runId } = await api.ask(purchase('motor', { context: { user: 'u1' } }));
  await api.post(`approvals/${id}/decision`, { approved: true });
  return api.result(runId);
}

test('a handler that hangs holds up neither the run nor the later events', async () => {
  const seen = [];
  const hanging = Promise.withResolvers();
  const { as } = await served({ onEvent: (event) => (seen.push(event), hanging.promise) });
  afterTest(hanging.resolve);
  const { status, runId } = await approvedPurchase(as('acme'));
  expect(status).toBe('completed');
  await until(() => seen.length >= TYPES.length);
  expect(seen).toMatchObject(TYPES.map((type) => ({ type, runId, scope: 'acme', context: { user: 'u1' } })));
});

test('an event whose handler threw comes again with the same id, also to the next worker', async () => {
  const [refused, taken] = [[], []];
  const { as, workers, startWorker, settings } = await served({
    onEvent(event) {
      refused.push(event);
      throw new Error('the chat is down');
    },
  });
  expect((await approvedPurchase(as('ana'))).status).toBe('completed');
  await until(() => TYPES.every((type) => refused.some((event) => event.type === type)));
  await until(() => refused.filter(({ id }) => id === refused[0].id).length > 1);
  await workers[0].stop();

  const next = await startWorker({ onEvent: (event) => taken.push(event) });
  await until(() => taken.length >= TYPES.length);
  await next.stop();
  expect(taken.toSorted((a, b) => a.id - b.id)).toEqual(
    TYPES.map((type) => refused.find((each) => each.type === type)),
  );
  expect(await dueInAnHour(settings)).toEqual([]);
});

/** What a worker would be handed once every lease and wait has run out. */
async function dueInAnHour(settings) {
  const store = await openStore(settings);
  const { now } = Date;
  Date.now = () => now() + 3_600_000;
  const due = store.events.takeDue(50, -3_600_000);
  Date.now = now;
  return due.finally(() => store.close());
}

test('the webhook example signs and repeats its post, loses none to a killed worker, and takes an answer', async () => {
  const webhook = await serveJson(() => {
    const post = webhook.requests.length;
    if (post === 2) return new Promise(() => {});
    return { status: post === 1 ? 503 : 200, body: {} };
  });
  afterTest(webhook.close);
  const token = 'a-secret-of-24-characters';
  const project = createProject(
    { 'toolwright.config.ts': example('toolwright.config.ts') },
    { ...onSharedServer(), WEBHOOK_URL: webhook.url, WEBHOOK_SECRET: 'shared', BOT_TOKEN: token },
  );
  afterTest(project.remove);
  const serve = project.start(['serve', '--port', '0']);
  const refund = project.start(['call', 'refund', '{"order":"17","amount":40}', '--json']);
  const worker = await project.startWorker();
  await until(() => webhook.requests.length >= 2);
  await worker.stop('SIGKILL');

  // In place of waiting for the dead worker's lease to run out.
  expect(await dueInAnHour({ home: `${project.folder}/.toolwright` })).toHaveLength(1);
  await project.startWorker();
  const { body, headers } = await until(() => webhook.requests[2]);
  expect(body).toEqual(webhook.requests[0].body);
  expect(body).toMatchObject({
    approval: { hint: 'Refund $40 on order 17?' },
    link: `http://127.0.0.1:8234/#/questions/${body.approval.id}`,
  });
  expect(headers['x-signature']).toBe(
    `sha256=${createHmac('sha256', 'shared').update(JSON.stringify(body)).digest('hex')}`,
  );

  const [, api] = await serve.prints(/API +(\S+)\n/);
  await fetch(`${api}/approvals/${body.approval.id}/decision`, {
    method: 'POST',
    headers: { authorization: `Bearer ${token}` },
    body: '{"approved":true}',
  });
  expect(JSON.parse((await refund.ended).stdout)).toMatchObject({ result: { refunded: 40 } });
  const settled = await until(() => webhook.requests.find((each) => each.body.type === 'approval.settled'));
  expect(settled.body).toMatchObject({ status: 'approved', by: 'chat-bot' });
});

test("the webhook example posts a plan's summary", async () => {
  const webhook = await serveJson(() => ({ status: 200, body: {} }));
  afterTest(() => webhook.close());
  const env = { ...onSharedServer(), WEBHOOK_URL: webhook.url, WEBHOOK_SECRET: 'shared' };
  const project = createProject({ 'toolwright.config.ts': example('toolwright.config.ts') }, env);
  afterTest(project.remove);
  await project.startWorker();
  const home = `${project.folder}/.toolwright`;
  const client = await createClient({ address: env.TEMPORAL_ADDRESS, taskQueue: env.TOOLWRIGHT_TASK_QUEUE, home });
  afterTest(() => client.close());
  await client.exec(String(example('refunds.js')), { plan: true });
  const { body } = await until(() => webhook.requests[0]);
  expect(body.text).toMatch(/^Make 12 writes: 12 refund \(cost 390\)\?\n1\. refund .*"101".*\n… and \d+ more$/s);
});
