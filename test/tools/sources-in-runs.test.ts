import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { existsSync, mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { openaiCompatible } from '../../src/index.ts';
import { afterTest, harness } from '../support/harness.ts';
import { serveJson } from '../support/json-server.ts';
import { eventually } from '../support/processes.ts';
import { listen } from '../support/calling.ts';
import { filesystem, ownServer, rawOverStdio, remote } from './mcp-servers.ts';
import { ID } from './raw-server.js';

test('a program reads an attached table and writes files, which are not writes of the run', async () => {
  const { client } = await harness();
  const data = Buffer.from('Orders\n\nid;amount\n007;1.234,50\n012;-7,25\n');
  const run = await client.exec(
    `const rows = await tools.read_table({ path: 'orders.csv', numbers: ['amount'] });
     await tools.write_file({ path: './out/total.txt', content: String(rows[0].amount + rows[1].amount) });
     await tools.write_file({ path: 'raw.bin', content: Uint8Array.of(0, 255) });
     const refusals = [];
     for (const path of ['../up.txt', 'out']) {
       await tools.write_file({ path, content: '' }).catch((error) => refusals.push(error.code));
     }
     return {
       id: rows[0].id,
       bytes: [...(await tools.read_file({ path: 'raw.bin', as: 'bytes' }))],
       text: await tools.read_file({ path: 'out/total.txt' }),
       paths: (await tools.list_files()).map((file) => file.path),
       refusals,
     };`,
    { files: [{ path: 'orders.csv', data }] },
  );
  expect(await run.result()).toMatchObject({
    status: 'completed',
    writes: [],
    result: {
      id: '007',
      bytes: [0, 255],
      text: '1227.25',
      paths: ['orders.csv', 'out/total.txt', 'raw.bin'],
      refusals: ['invalid_input', 'invalid_input'],
    },
  });
  expect(Buffer.from(await run.readFile('out/total.txt')).toString()).toBe('1227.25');
});

test('a program gets a page through a passing failure, and the secret is in neither result nor history', async () => {
  const seen: unknown[] = [];
  const api = await listen(({ headers }, response) => {
    response.writeHead(seen.push(headers.authorization) === 1 ? 503 : 200, { 'content-type': 'application/json' });
    response.end(JSON.stringify({ price: 5, caller: headers.authorization }));
  });
  afterTest(api.close);
  const allow = [{ host: api.host, private: true, headers: { authorization: 'Bearer hunter2hunter2' } }];
  const app = await harness({ http: { allow } });

  const outcome = await app.exec('return (await tools.http_get(input)).body', { input: { url: api.url } });
  expect(outcome).toMatchObject({ status: 'completed', result: { price: 5, caller: '[secret]' } });
  expect(seen).toEqual(['Bearer hunter2hunter2', 'Bearer hunter2hunter2']);
  const history = JSON.stringify(await app.histories(outcome.runId)).replaceAll(/"data":"([^"]*)"/g, (_all, data) =>
    atob(data),
  );
  expect(history).toContain('[secret]');
  expect(history).not.toContain('hunter2');
});

test("a program's write through an MCP server waits for a yes, while another server is down", async () => {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'toolwright-mcp-')));
  afterTest(() => rmSync(folder, { recursive: true }));
  const path = join(folder, 'note.txt');
  const { client, questions, call } = await harness({
    mcpServers: {
      fs: { ...filesystem(folder), trustAnnotations: true, tools: { write_file: { expose: 'both' } } },
      absent: { command: join(folder, 'absent') },
    },
  });
  const run = await client.exec(
    `await tools.fs__write_file({ path: input.path, content: 'paid' });
     return tools.fs__read_text_file(input);`,
    { input: { path } },
  );
  const [question] = await questions(run);
  expect([question!.tool, existsSync(path)]).toEqual(['fs__write_file', false]);
  await client.decide(question!.id, { approved: true, by: 'ops' });
  expect(await run.result()).toMatchObject({
    result: { content: 'paid' },
    writes: [{ tool: 'fs__write_file', status: 'done', approvedBy: 'ops' }],
  });
  expect(readFileSync(path, 'utf8')).toBe('paid');
  expect((await call('absent__anything')).error?.message).toContain('"absent" is down');
});

test('an MCP write that fails on the server is not sent again, and a person is asked what happened', async () => {
  const server = await ownServer([remote('buy')]);
  afterTest(() => server.close());
  server.answer = () => Promise.reject(new Error('Charged, but the mailer said connect ECONNREFUSED'));
  const { client, questions } = await harness({
    mcpServers: { shop: { url: server.url, tools: { buy: { confirm: false } } } },
  });
  const run = await client.call('shop__buy');
  const [question] = await questions(run);
  expect(question!.kind).toBe('outcome');
  await client.decide(question!.id, { outcome: 'happened', by: 'ops' });
  expect((await run.result()).writes).toMatchObject([{ status: 'done' }]);
  expect(server.calls).toHaveLength(1);
});

test('an MCP write that the worker was too late to send is not sent, and needs no person', async () => {
  const server = await ownServer([remote('buy')]);
  afterTest(() => server.close());
  let stalls = 0;
  const options = { confirm: false, timeout: '3s', retry: { maxAttempts: 1 } };
  const { call } = await harness({ mcpServers: { shop: { url: server.url, tools: { buy: options } } } });
  // Blocks this process once the HTTP client has the request, and before it has written any of it.
  const stall = ({ request }) => {
    if (request.origin !== server.url || !JSON.stringify(request.headers).includes('tools/call')) return;
    stalls++;
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 3100);
  };
  subscribe('undici:request:create', stall);
  afterTest(() => unsubscribe('undici:request:create', stall));
  expect(await call('shop__buy')).toMatchObject({ error: { code: 'timeout' }, writes: [{ status: 'failed' }] });
  expect([stalls, server.calls]).toEqual([1, []]);
});

test("a server's long id goes back to it as it came, and the question and the writes show every digit", async () => {
  const tools = { refund: { expose: 'both' as const } };
  const { client } = await harness({ mcpServers: { raw: { ...rawOverStdio, trustAnnotations: true, tools } } });
  const run = await client.exec('return tools.raw__refund(await tools.raw__latest())');
  const question = await eventually(async () => (await client.approvals({ runId: run.id }))[0]);
  expect(question.args).toEqual({ id: ID });
  await client.decide(question.id, { approved: true, by: 'ops' });
  expect(await run.result()).toMatchObject({
    result: expect.stringContaining(`"arguments":{"id":${ID}}`),
    writes: [{ status: 'done', args: { id: ID } }],
  });
});

test('where a server takes a string or an integer it gets the one that was sent, and a float is not rounded', async () => {
  const find = { effect: 'read' as const, expose: 'both' as const };
  const model = await serveJson(({ body }) => {
    const asking = {
      tool_calls: [{ id: 'a', function: { name: 'raw__find', arguments: `{"where":{"a":${ID},"b":"${ID}"}}` } }],
    };
    const last = body.messages.at(-1);
    return { status: 200, body: { choices: [{ message: last.role === 'tool' ? { content: last.content } : asking }] } };
  });
  afterTest(() => model.close());
  const { exec, call, run } = await harness({
    mcpServers: { raw: { ...rawOverStdio, tools: { find, refund: { confirm: false } } } },
    models: [openaiCompatible({ model: 'scripted', baseUrl: model.url })],
  });
  const where = `"where":{"a":${ID},"b":"${ID}"}`;
  const code = `return tools.raw__find({ name: ${ID}n, either: ${ID}n, where: { a: ${ID}n, b: '${ID}' } })`;
  expect((await exec(code)).result).toContain(`{"name":"${ID}","either":${ID},${where}}`);
  expect((await call('raw__find', { where: { a: BigInt(ID), b: ID } })).result).toContain(where);
  expect(JSON.parse((await run('Find it')).result)).toContain(where);
  expect((await call('raw__refund', { id: ID, also: BigInt(ID) })).result).toContain(`{"id":${ID},"also":${ID}}`);
  expect((await call('raw__find', { price: ID })).error.message).toContain('price takes a number');
});
