import { tmpdir } from 'node:os';
import { afterEach, describe, expect, test } from '@jest/globals';
import { describeGaps } from '../../src/tools/mcp/servers.ts';
import { Lines } from '../../src/net/lines.ts';
import { reasonOf, toResult, valueOf } from '../../src/tools/mcp/results.ts';
import { resultSchema } from '../../src/tools/mcp/schemas.ts';
import { mcpServersOptions } from '../../src/tools/mcp/options.ts';
import { connectMcpServers } from '../../src/tools/mcp/servers.ts';
import { fault, samples, texts, together } from '../support/samples.ts';
import { call, named } from '../support/calling.ts';
import { ownServer, rawOverHttp, rawOverStdio, remote, said } from './mcp-servers.ts';
import { ID } from './raw-server.js';

const open: { close(): unknown }[] = [];
afterEach(async () => {
  for (const each of open.splice(0).reverse()) await each.close();
});

function kept<T extends { close(): unknown }>(thing: T) {
  open.push(thing);
  return thing;
}

const list = (s: object) => kept(connectMcpServers(mcpServersOptions.parse({ s }), { cwd: tmpdir() })).list();

test.each(['stdio', 'JSON', 'events'] as const)('a long id comes and goes with every digit over %s', async (how) => {
  const { tools } = await list(how === 'stdio' ? rawOverStdio : { url: kept(await rawOverHttp(how)).url });
  const latest = await call<object>(tools, 's__latest');
  expect(latest).toEqual({ id: ID });
  expect((await named(tools, 's__latest').output!.check(latest)).ok).toBe(true);
  expect(await call(tools, 's__refund', latest)).toContain(`"arguments":{"id":${ID}}`);
});

test.each(['stdio', 'JSON', 'events'] as const)('any value comes and goes equal over %s', async (how) => {
  const { tools } = await list(how === 'stdio' ? rawOverStdio : { url: kept(await rawOverHttp(how)).url });
  const all = together(await samples(texts, 200));
  const { v, given } = await call(tools, 's__say', { json: `[${all.sent.join()}]`, v: all.arrives });
  expect([fault(all, { value: v }), fault(all, { value: given })]).toEqual([undefined, undefined]);
});

test('tools that the SDK would refuse work, and what is not checked is said by tool', async () => {
  const listing = await list({ url: kept(await rawOverHttp('JSON')).url, trustAnnotations: true });
  expect(listing.down).toEqual([]);
  for (const name of ['s__bare', 's__listy', 's__odd___name']) {
    expect(await call(listing.tools, name, { n: 1 })).toContain('"arguments":{"n":1}');
    expect(named(listing.tools, name)).toMatchObject({ confirm: true, input: { json: { type: 'object' } } });
  }
  await expect(call(listing.tools, 's__odd___name', { n: 'x' })).rejects.toThrow('n: must be integer');
  expect((await describeGaps(listing)).map(({ name, detail }) => `${name} ${detail}`)).toEqual([
    'mcp: s left out: 2 tools with no name',
    'mcp: s__bare not checked in its arguments: all of it (there is no schema of an object)',
    'mcp: s__listy not checked in its arguments: all of it (there is no schema of an object)',
    'mcp: s__listy not checked in its result: all of it (it is no schema)',
    'mcp: s__odd___name not checked in its arguments: the unknown keyword unit at /properties/n',
  ]);
});

test('on the 2026 protocol, a tuple is checked, a header is mirrored and a picture beside the data arrives', async () => {
  const properties = { at: { items: [{ type: 'number' }] }, region: { type: 'string', 'x-mcp-header': 'Region' } };
  const server = kept(await ownServer([remote('map', { inputSchema: { type: 'object', properties } })]));
  let region: unknown;
  server.intercept = (_method, { req }) => void (region = req.headers['mcp-param-region']);
  server.answer = () => ({ structuredContent: {}, content: [{ type: 'image', data: 'AAE=', mimeType: 'image/png' }] });
  const { tools } = await list({ url: server.url });
  expect(await call(tools, 's__map', { at: [1], region: 'eu' })).toMatchObject({
    _content: [{ type: 'image', data: Uint8Array.of(0, 1) }],
  });
  expect(region).toBe('eu');
  await expect(call(tools, 's__map', { at: ['x'] })).rejects.toThrow('at[0]: must be number');
});

describe('structured content', () => {
  const image = { type: 'image', data: 'AAE=', mimeType: 'image/png' };
  const bytes = { ...image, data: Uint8Array.of(0, 1) };
  const text = (...texts: string[]) => said(...texts).content;
  const value = (structuredContent: unknown, content: unknown) => valueOf(toResult({ structuredContent, content }));

  test('text is a number only where a language would print one so', () => {
    const read = (...texts) => texts.map((each) => value(undefined, text(each)));
    expect(read('7', '5.0', '-0.25\n', '1e-07', '1.5e+30')).toEqual([7, 5, -0.25, 1e-7, 1.5e30]);
    expect(read('1.10', '8123e45', '0e12345', '007')).toEqual(['1.10', '8123e45', '0e12345', '007']);
  });

  test.each([
    [{ a: 1, b: 2 }, text('{\n "b": 2.0, "a": 1}')],
    [{ result: 'Zoë' }, text('Zoë')],
    [{ result: [{ a: 1 }, 'b'] }, text('{"a": 1}', 'b')],
    [{ content: [image] }, [image]],
    [[1, 2], text('[1,2]')],
    [{}, text('')],
    [{ a: 1 }, undefined],
  ])('%j is the whole result when the parts only repeat it', (data, content) => {
    expect(value(data, content)).toBe(data);
  });

  test.each([
    [{}, text('Sent'), { _content: text('Sent') }],
    [{ n: 1 }, [...text('{"n":1}', 'Page 1 of 9'), image], { n: 1, _content: [...text('Page 1 of 9'), bytes] }],
    [{ n: 1 }, [{ type: 'video', url: 'v' }], { n: 1, _content: [{ type: 'video', url: 'v' }] }],
    [[1], [image], { result: [1], _content: [bytes] }],
    [{ _content: 1 }, [image], { result: { _content: 1 }, _content: [bytes] }],
  ])('%j comes with the parts that it lacks, and still passes its schema', async (data, content, expected) => {
    expect(value(data, content)).toEqual(expected);
    expect(await resultSchema({ const: data })!.check(expected)).toEqual({ ok: true, value: expected });
    expect((await resultSchema({ type: 'string' })!.check(expected)).ok).toBe(false);
  });

  test('is in an error, with every part', () => {
    expect(reasonOf(toResult({ content: [...text('Declined'), image], structuredContent: { code: 51 } }))).toBe(
      'Declined\n{"type":"image","data":"2 bytes","mimeType":"image/png"}\n{"code":51}',
    );
  });
});

test('lines are whole wherever their chunks end, and one past the limit is refused', () => {
  const lines = new Lines(6);
  const bytes = [...Buffer.from('Zoë\nab\n')].map((byte) => Buffer.of(byte));
  expect([...bytes, Buffer.from('c\nd\nefgh')].flatMap((chunk) => lines.add(chunk))).toEqual(['Zoë', 'ab', 'c', 'd']);
  expect(() => lines.add(Buffer.from('ijk'))).toThrow('over the limit');
});
