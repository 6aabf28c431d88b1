import type { IncomingMessage, RequestListener } from 'node:http';
import { gzipSync } from 'node:zlib';
import { afterEach, describe, expect, test } from '@jest/globals';
import { classifyAddress, ruleFor } from '../../src/builtins/hosts.ts';
import { httpOptions, httpTools } from '../../src/builtins/http.ts';
import { call, failure, listen } from '../support/calling.ts';

const KEY = 's3cret+key/42&x';
const JSON_TYPE = { 'content-type': 'application/json' };
const open: { close(): unknown }[] = [];
afterEach(() => Promise.all(open.splice(0).map((each) => each.close())));

async function serve(listener: RequestListener = (_request, response) => response.end('ok')) {
  const requests: IncomingMessage[] = [];
  const server = await listen((request, response) => {
    requests.push(request);
    listener(request, response);
  });
  open.push(server);
  const rule = { host: server.host, private: true };
  const withSecrets = { ...rule, headers: { authorization: `Bearer ${KEY}` }, query: { key: KEY } };
  return { ...server, requests, rule, withSecrets };
}

const toLoopback = () => Promise.resolve([{ address: '127.0.0.1', family: 4 }]);

function getter(options: object, resolve = toLoopback) {
  const tools = httpTools(httpOptions.parse(options), resolve);
  return (url: string, more = {}, ctx = {}) => call<{ body: unknown }>(tools, 'http_get', { url, ...more }, ctx);
}

test('there is no http_get until a host is allowed', () => {
  expect(httpTools(httpOptions.parse(undefined))).toEqual([]);
  expect(httpTools(httpOptions.parse({ allow: ['api.example.com'], timeout: '5s' }))).toMatchObject([
    { name: 'http_get', effect: 'read', network: true, timeoutMs: 5000 },
  ]);
});

describe('the rules, with no connection', () => {
  const { allow } = httpOptions.parse({
    allow: ['API.example.com', '*.example.org', 'eu.example.org', 'https://example.net:8443', 'bücher.example'],
  });

  test.each([
    ['https://api.example.com/a?b', 'API.example.com'],
    ['https://api.example.com.:443', 'API.example.com'],
    ['https://api.example.com:8443', undefined],
    ['https://api.example.com.other.example', undefined],
    ['https://a.b.example.org', '*.example.org'],
    ['https://eu.example.org', 'eu.example.org'],
    ['https://example.org', undefined],
    ['https://notexample.org', undefined],
    ['https://example.net:8443', 'https://example.net:8443'],
    ['http://example.net:8443', undefined],
    ['https://xn--bcher-kva.example', 'bücher.example'],
  ])('%s falls under %s', (url, text) => {
    expect(ruleFor(new URL(url), allow)?.host.text).toBe(text);
  });

  test.each([
    ['public', ['8.8.8.8', '172.32.0.1', '2606:4700::1', '::ffff:8.8.8.8', '64:ff9b::808:808']],
    ['private', ['127.0.0.1', '10.1.2.3', '172.16.0.1', '192.168.0.1', '100.64.0.1', '::1', 'fc00::1', '::ffff:a00:1']],
    ['reserved', ['169.254.169.254', '::ffff:169.254.169.254', '64:ff9b::a9fe:a9fe', 'fd00:ec2::254', 'fe80::1']],
    ['reserved', ['100.100.100.200', '0.0.0.0', '::', '224.0.0.1', '255.255.255.255', '2002:7f00:1::', 'nonsense']],
  ])('these addresses are %s: %j', (kind, addresses) => {
    expect(addresses.filter((address) => classifyAddress(address) !== kind)).toEqual([]);
  });

  test.each([
    ['*', 'expected a host'],
    ['example.com/v1', 'with no path'],
    [{ host: 'example.com', headers: { authorization: undefined } }, 'environment variable'],
    [{ host: 'example.com', headers: { authorization: 'a\nb' } }, 'on one line'],
  ])('the rule %j is refused', (rule, cause) => {
    expect(() => httpOptions.parse({ allow: [rule] })).toThrow(cause);
  });
});

test('a body comes as JSON, text or bytes, and cookies do not come', async () => {
  const api = await serve((request, response) =>
    request.url === '/latin'
      ? response.writeHead(200, { 'content-type': 'text/plain; charset=windows-1252' }).end(Buffer.of(0x80, 0xe9))
      : response.writeHead(200, { ...JSON_TYPE, 'set-cookie': 'a=b' }).end('[12345678901234567890]'),
  );
  const get = getter({ allow: [api.rule] });
  const reply = await get(api.url);
  expect(reply).toMatchObject({ status: 200, headers: JSON_TYPE, body: ['12345678901234567890'] });
  expect(reply).not.toHaveProperty('headers.set-cookie');
  expect((await get(api.url, { as: 'text' })).body).toBe('[12345678901234567890]');
  expect((await get(`${api.url}/latin`)).body).toBe('€é');
  expect((await get(`${api.url}/latin`, { as: 'bytes' })).body).toEqual(Uint8Array.of(0x80, 0xe9));
});

test('a host that is not allowed gets no request, directly or by a redirect', async () => {
  const other = await serve();
  const api = await serve((_request, response) => response.writeHead(302, { location: other.url }).end());
  const get = getter({ allow: [api.rule] });
  expect(await failure(get(other.url))).toMatchObject({ code: 'not_allowed' });
  expect((await failure(get(api.url))).message).toContain(`redirected to ${other.url}, which is not allowed`);
  for (const url of [`ftp://${api.host}`, `http://me:pw@${api.host}`, 'prices']) {
    expect(await failure(get(url))).toMatchObject({ code: 'invalid_input' });
  }
  expect(other.requests).toHaveLength(0);
});

test('a name with a private address needs private: true, also after a redirect', async () => {
  const inner = await serve();
  const host = `localhost:${inner.port}`;
  const api = await serve((_request, response) => response.writeHead(307, { location: `http://${host}` }).end());
  const get = getter({ allow: [api.rule, host] });
  for (const url of [`http://${host}`, api.url]) expect((await failure(get(url))).message).toContain('private address');
  expect((await failure(getter({ allow: [inner.host] })(inner.url))).message).toContain('private address');
  expect(inner.requests).toHaveLength(0);
});

test('the request goes to the address that was checked, with no second lookup', async () => {
  const api = await serve();
  const host = `api.localhost:${api.port}`;
  let lookups = 0;
  const get = getter({ allow: [{ host, private: true }] }, () => (lookups++, toLoopback()));
  expect((await get(`http://${host}`)).body).toBe('ok');
  expect([lookups, api.requests[0]!.headers.host]).toEqual([1, host]);
});

test('a loop of redirects ends', async () => {
  const api = await serve((_request, response) => response.writeHead(301, { location: '/again' }).end());
  expect((await failure(getter({ allow: [api.rule] })(api.url))).message).toContain('more than 5 times');
  expect(api.requests).toHaveLength(6);
});

test.each<[string, RequestListener]>([
  ['announced', (_request, response) => response.writeHead(200, { 'content-length': 2 ** 30 }).write('a')],
  ['never ending', (_request, response) => response.write(Buffer.alloc(2 ** 21))],
  [
    'packed',
    (_request, response) => response.setHeader('content-encoding', 'gzip').end(gzipSync(Buffer.alloc(2 ** 21))),
  ],
])('a body over the limit is refused: %s', async (_how, listener) => {
  const api = await serve(listener);
  expect(await failure(getter({ allow: [api.rule], maxMb: 1 })(api.url))).toMatchObject({ code: 'limit_exceeded' });
});

test('the time limit ends a body that stalls', async () => {
  const api = await serve((_request, response) => response.write('a'));
  const error = await failure(getter({ allow: [api.rule] })(api.url, {}, { signal: AbortSignal.timeout(200) }));
  expect(error).toMatchObject({ retryable: true, message: expect.stringContaining('did not finish in time') });
});

test.each([
  [404, { code: 'not_found', retryable: false }],
  [403, { code: 'tool_failed', retryable: false }],
  [429, { retryable: true, retryAfter: '7000ms' }],
])('HTTP %i is an error that says whether to try again', async (status, expected) => {
  const api = await serve((_request, response) => response.writeHead(status, { 'retry-after': 7 }).end('Sorry'));
  const error = await failure(getter({ allow: [api.rule] })(api.url));
  expect(error).toMatchObject({ ...expected, details: { status }, message: expect.stringContaining('Sorry') });
});

describe('secrets', () => {
  test('are sent, and hidden in bodies, headers and errors', async () => {
    const api = await serve(({ url, headers }, response) => {
      const body = JSON.stringify([url, headers.authorization]);
      response.writeHead(url!.startsWith('/error') ? 401 : 200, { ...JSON_TYPE, link: url! });
      response.end(url!.startsWith('/escaped') ? body.replace('+', '\\u002B') : body);
    });
    const get = getter({ allow: [api.withSecrets] });
    const seen = [
      JSON.stringify(await get(api.url)),
      JSON.stringify(await get(`${api.url}/escaped`)),
      Buffer.from((await get(api.url, { as: 'bytes' })).body as Uint8Array).toString(),
      (await failure(get(`${api.url}/error`))).message,
    ];
    expect(seen.filter((text) => text.includes('s3cret') || !text.includes('[secret]'))).toEqual([]);
    expect(api.requests[0]).toMatchObject({
      url: `/?key=${encodeURIComponent(KEY)}`,
      headers: { authorization: `Bearer ${KEY}` },
    });
  });

  test('follow a redirect on their own host, and no further', async () => {
    const other = await serve();
    const api = await serve(({ url }, response) =>
      response.writeHead(302, { location: url!.startsWith('/next') ? other.url + url! : '/next' }).end(),
    );
    await getter({ allow: [api.withSecrets, other.rule] })(api.url);
    expect(api.requests[1]!.headers.authorization).toBe(`Bearer ${KEY}`);
    expect([other.requests[0]!.url, other.requests[0]!.headers.authorization]).toEqual(['/next', undefined]);
  });

  test('are not sent unencrypted to a public host', async () => {
    const api = await serve();
    const get = getter({ allow: [{ ...api.withSecrets, private: false }] });
    expect((await failure(get(api.url))).message).toContain('not sent unencrypted');
  });
});
