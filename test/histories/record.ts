// Saves histories of today's workflows beside this file: `node test/histories/record.ts NAME`, after a build.
// Saved ones are never changed or removed. They stand for users' runs in flight.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { hostname, tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { Client, Connection } from '@temporalio/client';
import { historyToJSON } from '@temporalio/common/lib/proto-utils';
import { createClient, createWorker, defineCascade, defineTool, ModelError, scripted, ToolError, z } from '../../dist/index.js';
import { startServer } from '../../dist/local/server.js';

const folder = join(import.meta.dirname, process.argv[2]);
mkdirSync(folder);

const common = { description: 'For the record', input: z.looseObject({}), expose: 'both' };
const down = () => Promise.reject(new ToolError('down', { retryable: true }));
const tools = [
  defineTool({ ...common, name: 'read', effect: 'read', run: () => 1 }),
  defineTool({ ...common, name: 'buy', effect: 'write', confirm: ({ amount }) => amount >= 1000, run: () => 'receipt' }),
  defineTool({ ...common, name: 'lose', effect: 'write', timeout: '100ms', run: () => Promise.reject(new Error('reset')) }),
  defineCascade({
    ...common, name: 'quote', effect: 'read',
    strategies: [{ name: 'live', level: 'ideal', run: down }, { name: 'backup', level: 'good', run: () => 2 }],
  }),
];
const spec = { name: 'double', description: 'Doubles n', examples: [{ input: { n: 2 }, output: 4 }] };
const models = [
  scripted(() => Promise.reject(new ModelError('down', { retryable: false, fault: 'reply' })), { name: 'first' }),
  scripted({
    agent: [
      { calls: [{ name: 'read' }, { name: 'quote' }, { name: 'create_tool', args: spec }] },
      { calls: [{ name: 'double', args: { n: 1 } }, { name: 'run_code', args: { code: 'return tools.buy({ amount: 5000 })' } }] },
      'Done.',
    ],
    generate: [{ json: { code: 'return input.n' } }, { json: { code: 'return input.n * 2' } }],
    cases: () => ({ json: { cases: [{ input: { n: 5 }, output: 10 }] } }),
  }),
];
const manifest = {
  name: 'buy_one', description: 'Buys one', input: { type: 'object' }, uses: ['buy'],
  code: 'return tools.buy({ amount: 1000 })', examples: [{ input: {}, output: 'r', mocks: { buy: 'r' } }],
};

const server = await startServer();
const home = mkdtempSync(join(tmpdir(), 'histories-'));
const options = { address: server.address, home, config: { tools, models, worker: { historyEvents: 250 } } };
const [client, worker] = [await createClient(options), await createWorker(options)];
const running = worker.run();
const connection = await Connection.connect({ address: server.address });
const temporal = new Client({ connection });

/** Gives the answers in turn. The last may be `cancel`, or `wait` to save the run in flight. */
async function record(name, starting, ...answers) {
  const run = await starting;
  for (const answer of answers) {
    let question;
    while (!([question] = await client.approvals({ runId: run.id }))[0]) await sleep(20);
    if (answer === 'cancel') await run.cancel();
    else if (answer === 'wait') await sleep(500);
    else await client.decide(question.id, answer);
  }
  if (answers.at(-1) !== 'wait') {
    await Promise.allSettled([temporal.workflow.getHandle(run.id).result()]);
    console.log(name, (await run.result()).status);
  }
  for (let runId, back = 0; runId !== ''; back++) {
    const history = await temporal.workflow.getHandle(run.id, runId).fetchHistory();
    runId = history.events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId;
    const json = historyToJSON(history).replaceAll(`@${hostname()}`, '@host');
    writeFileSync(join(folder, `${name}${back > 0 ? `-earlier-${back}` : ''}.json.gz`), gzipSync(json));
  }
}

const yes = { approved: true, by: 'ops' };
await record('agent', client.run('Do everything'), yes);
await record('agent-waiting', client.run('Do everything'), 'wait');
await record('call-cascade', client.call('quote'));
await record('call-denied', client.call('buy', { amount: 5000 }), { approved: false });
await record('call-unknown', client.call('lose'), { outcome: 'not-happened' });
await record('create-tool', client.tools.add(manifest), yes);
await record('program-made-tool', client.exec('await sleep(1500); return tools.buy_one({})'), yes);
await record('program-race', client.exec('return Promise.race([tools.buy({ amount: 5000 }), sleep(500)])'));
await record('program-cancelled', client.exec('await tools.buy({ amount: 5000 })'), 'cancel');
await record('program-continued', client.exec('tools.buy({ amount: 5000 }); for (let n = 0; n < 25; n++) await tools.buy({ amount: n })'));
await record('program-waiting', client.exec('await tools.read({}); await tools.buy({ amount: 5000 })'), 'wait');

await Promise.all([client.close(), worker.shutdown(), running, connection.close()]);
await server.stop();
rmSync(home, { recursive: true });
