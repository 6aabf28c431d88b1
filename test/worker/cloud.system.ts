import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { defineTool, scripted, z } from '../../src/index.ts';
import { createShop } from '../cli/shop.ts';
import { onSharedServer } from '../support/cli.ts';
import { afterTest, harness } from '../support/harness.ts';
import { makeCertificate, SERVER_NAME, startTlsProxy } from './tls-proxy.ts';

const CALL = ['call', 'get_price', '{"part":"nut"}'];

async function behindProxy(guard = () => ({})) {
  const shop = createShop(onSharedServer());
  afterTest(() => shop.remove());
  const ca = makeCertificate(shop.folder, 'ca');
  const identity = makeCertificate(shop.folder, SERVER_NAME, ca);
  const proxy = await startTlsProxy(process.env.TEST_TEMPORAL_ADDRESS, identity, guard(ca));
  afterTest(() => proxy.close());
  const env = {
    TEMPORAL_ADDRESS: proxy.address,
    TEMPORAL_TLS_SERVER_CA_CERT_PATH: ca.cert,
    TEMPORAL_TLS_SERVER_NAME: SERVER_NAME,
  };
  return {
    shop,
    ca,
    env,
    calls: proxy.calls,
    run: (args, more) => shop.run(args, { env: { ...env, ...more } }),
    callThroughWorker: async (more) => {
      const worker = shop.start(['worker'], { env: { ...env, ...more } });
      await worker.prints(/The worker is running/);
      const called = await shop.run(CALL, { env: { ...env, ...more } });
      await worker.stop('SIGKILL');
      return called;
    },
  };
}

const failsWith = (pattern) => ({ code: 1, stderr: expect.stringMatching(pattern) });

test('an API key over TLS serves client and worker, and a wrong one is named as the cause', async () => {
  const { run, callThroughWorker } = await behindProxy(() => ({ apiKey: 'right-key' }));
  expect(await callThroughWorker({ TEMPORAL_API_KEY: 'right-key\n' })).toMatchObject({ code: 0, stdout: '3000\n' });
  for (const refused of await Promise.all(
    [CALL, ['worker']].map((args) => run(args, { TEMPORAL_API_KEY: 'wrong-key' })),
  )) {
    expect(refused).toMatchObject(failsWith(/refused these credentials; check TEMPORAL_API_KEY/));
    expect(refused.stderr).not.toContain('wrong-key');
  }
});

test('a client certificate serves client and worker, and a server that is not the named one is refused', async () => {
  const { shop, ca, run, callThroughWorker } = await behindProxy((clientCa) => ({ clientCa }));
  const { cert, key } = makeCertificate(shop.folder, 'client', ca);
  const pair = { TEMPORAL_TLS_CLIENT_CERT_PATH: cert, TEMPORAL_TLS_CLIENT_KEY_DATA: readFileSync(key, 'utf8') };
  expect(await callThroughWorker(pair)).toMatchObject({ code: 0, stdout: '3000\n' });
  const refusals = [run(['worker'], { ...pair, TEMPORAL_TLS_SERVER_NAME: 'other.test' }), run(CALL, {})];
  expect(await Promise.all(refusals)).toMatchObject([failsWith(/TLS settings/), failsWith(/TLS settings/)]);
});

test('search attributes that an operator made are used, though OperatorService is denied', async () => {
  const { run } = await behindProxy();
  expect((await run(['doctor'])).stdout).toContain('search attributes on');
});

test('a long call costs two heartbeats for each timeout, and is delivered once', async () => {
  const { shop, env, calls } = await behindProxy();
  shop.write(
    'slow.config.js',
    `import { setTimeout as sleep } from 'node:timers/promises';
     import { defineTool, z } from 'toolwright';
     let deliveries = 0;
     const run = () => sleep(11_000, ++deliveries);
     export default { tools: [defineTool({ name: 'slow', description: 'Slow', effect: 'read', input: z.object({}), run })] };`,
  );
  await shop.start(['worker', '--config', 'slow.config.js'], { env }).prints(/The worker is running/);
  const began = Date.now();
  expect(await shop.run(['call', 'slow', '--config', 'slow.config.js'], { env })).toMatchObject({ stdout: '1\n' });
  const heartbeats = calls.filter((method) => method === 'RecordActivityTaskHeartbeat').length;
  // One more for each activity that takes over a second, as all three may on a busy machine.
  expect(heartbeats).toBeGreaterThan(0);
  expect(heartbeats).toBeLessThanOrEqual((Date.now() - began) / 5000 + 3);
});

/** Every payload in `value`, wherever it lies. */
function payloadsIn(value) {
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return [];
  if ('indexedFields' in value) return [];
  return value.metadata?.encoding ? [value] : Object.values(value).flatMap(payloadsIn);
}

test('with a codec, a run with a program and an approval finishes, and every payload in its history is encoded', async () => {
  const flip = (bytes) => Uint8Array.from(bytes ?? [], (byte) => byte ^ 0x5a);
  const codec = {
    encode: async (payloads) =>
      payloads.map(({ metadata, data }) => ({
        metadata: { encoding: Buffer.from('flipped'), inner: metadata.encoding },
        data: flip(data),
      })),
    decode: async (payloads) =>
      payloads.map(({ metadata, data }) => ({ metadata: { encoding: metadata.inner }, data: flip(data) })),
  };
  const pay = defineTool({
    name: 'pay',
    description: 'Pay someone',
    input: z.object({ to: z.string() }),
    effect: 'write',
    expose: 'both',
    confirm: ({ to }) => `Pay ${to}?`,
    run: ({ to }) => `paid ${to}`,
  });
  const models = [scripted([{ call: 'run_code', args: { code: 'return tools.pay({ to: "Acme" })' } }, 'Acme is paid'])];
  const { client, questions, histories } = await harness(
    { tools: [pay], models },
    { dataConverter: { payloadCodecs: [codec] } },
  );
  const run = await client.run('Pay Acme');
  const [{ id }] = await questions(run);
  expect(await client.decide(id, { approved: true, note: 'Acme is fine' })).toBe('accepted');
  expect(await run.result()).toMatchObject({ result: 'Acme is paid', writes: [{ status: 'done' }] });

  const encodings = payloadsIn(await histories(run.id)).map(({ metadata }) =>
    Buffer.from(metadata.encoding).toString(),
  );
  expect([...new Set(encodings)]).toEqual(['flipped']);
});
