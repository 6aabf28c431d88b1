// `node test/store/make-fixture.ts` saves a store as this version writes it. Run it for each release with a new migration, and never
// replace a saved one: it stands for the stores that users have.
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { cached, createClient, createWorker, defineCascade, defineTool, scripted, ToolError, z } from 'toolwright';
import { startServer } from '../../src/local/server.ts';
import { STORE_VERSION } from '../../src/store/migrate.ts';

const target = join(import.meta.dirname, `fixtures/version-${STORE_VERSION}.db.gz`);
if (existsSync(target)) throw new Error(`${target} is already saved.`);

const buy = defineTool({
  name: 'buy',
  description: 'Buy an order',
  input: z.object({ order: z.string() }),
  effect: 'write',
  expose: 'both',
  key: ({ order }) => order,
  confirm: ({ order }) => order === 'large',
  run: ({ order }) => (order === 'lost' ? Promise.reject(new Error('the line went dead')) : `receipt for ${order}`),
});
const rate = defineCascade({
  name: 'get_rate',
  description: 'An exchange rate',
  input: z.object({}),
  effect: 'read',
  strategies: [
    { name: 'bank', level: 'ideal', run: () => Promise.reject(new ToolError('the bank is closed')) },
    { name: 'broker', level: 'good', run: () => 1.25 },
    cached({ level: 'minimum', maxAge: '1h' }),
  ],
});
const config = { tools: [buy, rate], models: [scripted([{ call: 'get_rate' }, 'The rate is 1.25.'])] };

const server = await startServer();
const home = mkdtempSync(join(tmpdir(), 'fixture-'));
const settings = { config, address: server.address, databaseUrl: `sqlite:${join(home, 'store.db')}` };
const [client, worker] = [await createClient(settings), await createWorker(settings)];
void worker.run();

const manifest = {
  name: 'double',
  description: 'Doubles a number',
  input: { type: 'object', properties: { n: { type: 'number' } }, required: ['n'] },
  uses: [],
  code: 'return input.n * 2;',
  examples: [1, 2, 5].map((n) => ({ input: { n }, output: n * 2 })),
};
await (await client.tools.add(manifest, { id: 'made' })).result();
await (await client.run('What is the rate?', { id: 'agent', scope: 'acme', context: { user: 7 } })).result();
await (await client.call('buy', { order: 'small' }, { id: 'done' })).result();
await client.call('buy', { order: 'lost' }, { id: 'unknown' });
const code = `return tools.buy({ order: await tools.read_file({ path: 'order.txt', as: 'text' }) });`;
await client.exec(code, { id: 'waiting', files: [{ path: 'order.txt', data: 'large' }] });
while ((await client.approvals()).length < 2) await sleep(100);

await worker.shutdown();
await client.close();
await server.stop();
writeFileSync(target, gzipSync(readFileSync(join(home, 'store.db'))));
rmSync(home, { recursive: true });
