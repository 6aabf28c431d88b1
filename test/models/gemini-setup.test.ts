import { fileURLToPath } from 'node:url';
import { describe, expect, jest, test } from '@jest/globals';
import { defaultModels } from '../../src/models/defaults.ts';
import { gemini } from '../../src/models/gemini.ts';
import { startGeminiServer } from '../support/gemini-server.ts';
import { ask, failureOf, onLoopbackOnly } from './support.ts';

const serving = onLoopbackOnly();
const MISSING_FILE = fileURLToPath(new URL('no-such-credentials.json', import.meta.url));

/** Given a client or a file, Google's library looks for credentials nowhere else. */
async function onVertex(googleAuthOptions, options = {}) {
  const server = await serving(startGeminiServer(['Yes.']));
  return { server, model: gemini({ project: 'shop', baseUrl: server.url, googleAuthOptions, ...options }) };
}
const issuing = (getRequestHeaders) => ({ authClient: { getRequestHeaders } });
const token = () => issuing(async () => new Headers({ authorization: 'Bearer a-token' }));

describe('gemini()', () => {
  test.each([
    [{ apikey: 'k' }, /apikey/],
    [{ timeout: 30 }, /timeout: expected a duration with a unit/],
    [{ baseUrl: '127.0.0.1:8080' }, /baseUrl: expected a URL/],
    [{ apiKey: '“pasted”' }, /apiKey: .*Copy it again/],
  ])('refuses %j and names the option', (options, message) => {
    expect(() => gemini(options)).toThrow(message);
  });

  test('needs no key until its first request, and then says which to set', async () => {
    const server = await serving(startGeminiServer(['Yes.']));
    const failure = await failureOf(ask(gemini({ baseUrl: server.url, apiKey: '' })));
    expect(failure).toMatchObject({ retryable: false, message: expect.stringContaining('GEMINI_API_KEY') });
    expect(server.requests).toEqual([]);
  });

  test("falls back on the SDK's variables", async () => {
    const server = await serving(startGeminiServer(['Yes.']));
    Object.assign(process.env, server.env);
    await ask(gemini());
    expect(server.requests[0].headers['x-goog-api-key']).toBe(server.env.GEMINI_API_KEY);
  });
});

describe('on Vertex AI', () => {
  test.each([
    [undefined, 'global'],
    ['europe-west4', 'europe-west4'],
  ])('with the location %s, a request goes to the project with an access token', async (location, shown) => {
    const { server, model } = await onVertex(token(), { location });
    expect((await ask(model)).turn.text).toBe('Yes.');
    const [{ path, headers }] = server.requests;
    expect(path).toContain(`/projects/shop/locations/${shown}/publishers/google/models/gemini-flash-latest:`);
    expect(headers.authorization).toBe('Bearer a-token');
  });

  test('a key in the environment is not sent, and nothing is printed about it', async () => {
    process.env.GEMINI_API_KEY = 'a-key-for-something-else';
    const debug = jest.spyOn(console, 'debug');
    const { server, model } = await onVertex(token());
    await ask(model);
    expect(server.requests[0].headers).not.toHaveProperty('x-goog-api-key');
    expect(debug).not.toHaveBeenCalled();
    expect(console.debug).toBe(debug);
  });

  test('a missing key file is named, and not retried', async () => {
    const { model } = await onVertex({ keyFile: MISSING_FILE });
    expect(await failureOf(ask(model))).toMatchObject({
      retryable: false,
      message: expect.stringContaining(MISSING_FILE),
    });
  });

  test.each([
    [400, false],
    [503, true],
    [undefined, true],
  ])('when the token service answers %s, retryable is %s', async (status, retryable) => {
    const { model } = await onVertex(
      issuing(() => Promise.reject(Object.assign(new Error('No'), { config: {}, status }))),
    );
    expect(await failureOf(ask(model))).toMatchObject({ retryable, fault: 'service' });
  });

  test('the timeout covers the wait for a token', async () => {
    const { model } = await onVertex(
      issuing(() => new Promise(() => {})),
      { timeout: '50ms' },
    );
    expect((await failureOf(ask(model))).message).toMatch(/No answer within 50 ms/);
  });
});

describe('defaultModels', () => {
  test.each([{}, { GEMINI_API_KEY: ' ' }, { OPENAI_API_KEY: 'sk-1' }, { GOOGLE_CLOUD_PROJECT: 'shop' }])(
    'finds none in %j',
    (env) => expect(defaultModels(env)).toEqual([]),
  );

  test('prefers GOOGLE_API_KEY, and drops the line break that it was pasted with', async () => {
    const server = await serving(startGeminiServer(['Yes.']));
    await ask(defaultModels({ ...server.env, GOOGLE_API_KEY: 'the-google-key\r\n' })[0]);
    expect(server.requests[0].headers['x-goog-api-key']).toBe('the-google-key');
  });

  test('uses Vertex AI by key, and by project when there is one', async () => {
    const server = await serving(startGeminiServer(['Yes.']));
    process.env.GOOGLE_APPLICATION_CREDENTIALS = MISSING_FILE;
    const env = { GOOGLE_GENAI_USE_VERTEXAI: 'True', GOOGLE_VERTEX_BASE_URL: server.url, GOOGLE_API_KEY: 'express' };
    await ask(defaultModels(env)[0]);
    expect(server.requests[0].path).toMatch(/^\/v1\w*\/publishers\/google\/models\//);
    expect(server.requests[0].headers['x-goog-api-key']).toBe('express');
    const failure = await failureOf(ask(defaultModels({ ...env, GOOGLE_CLOUD_PROJECT: 'shop' })[0]));
    expect(failure).toMatchObject({ retryable: false, message: expect.stringContaining(MISSING_FILE) });
  });

  test('names the variable that holds a bad address', () => {
    const env = { GEMINI_API_KEY: 'a-key', GOOGLE_GEMINI_BASE_URL: '127.0.0.1:8080' };
    expect(() => defaultModels(env)).toThrow(/^GOOGLE_GEMINI_BASE_URL must be/);
  });
});
