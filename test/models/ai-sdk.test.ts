import { describe, expect, test } from '@jest/globals';
import { createAnthropic } from '@ai-sdk/anthropic';
import { createGateway, wrapLanguageModel } from 'ai';
import { aiSdk } from '../../src/models/ai-sdk.ts';
import { serveJson } from '../support/json-server.ts';
import { claudeAt, KEY, openaiAt, setUpWith } from './adapters.ts';
import { claudeError, claudeMessage, outputText, refusal, response, serveClaude } from './providers.ts';
import { answers, ask, failureOf, onLoopbackOnly, question, weather } from './support.ts';

const serving = onLoopbackOnly();
const setUp = setUpWith(serving);
const [CLAUDE, RESPONSES, CHAT] = ['aiSdk anthropic', 'aiSdk openai responses', 'aiSdk openai chat'];
const tools = [weather];
const oslo = { call: 'get_weather', args: '{"city":"Oslo"}' };
const refund = { call: 'refund', args: '{"id":2512292042121000001}' };
const ownFetch = globalThis.fetch;
const text = (words) => [{ type: 'text', text: words }];
const chat = (message, ending, usage) => ({
  status: 200,
  body: { choices: [{ index: 0, message, finish_reason: ending }], usage },
});

describe('reasoning', () => {
  test("Claude's goes back signed, and is no part of the text", async () => {
    const { server, model } = await setUp(CLAUDE, [oslo, 'Yes.']);
    const { turn } = await ask(model, { tools });
    expect((await ask(model, { tools, messages: [question, turn, answers(turn)] })).turn.text).toBe('Yes.');
    const [thought] = JSON.parse(server.requests[0].sent).content;
    expect(server.requests[1].body.messages[1].content[0]).toEqual(thought);
  });

  test('that Claude has redacted goes back too', async () => {
    const redacted = { type: 'redacted_thinking', data: 'c2VhbGVk' };
    const { server, model } = await setUp(CLAUDE, [claudeMessage([redacted, ...text(' '), ...text('Hm.')]), 'Yes.']);
    const { turn } = await ask(model);
    await ask(model, { messages: [question, turn, question] });
    expect(server.requests[1].body.messages[1].content).toEqual([redacted, ...text('Hm.')]);
  });

  test('that a new tool has made invalid is left out once, and what Claude thinks next is kept', async () => {
    const { server, model } = await setUp(CLAUDE, [oslo, oslo, oslo, 'Yes.']);
    const messages = [question];
    for (const offered of [tools, ...Array(3).fill([weather, { ...weather, name: 'made' }])]) {
      const { turn } = await ask(model, { tools: offered, messages });
      messages.push(turn, answers(turn));
    }
    expect([server.requests.length, server.accepted.length]).toEqual([5, 4]);
    expect(JSON.stringify(server.accepted[3]).match(/Thought \d/g)).toEqual(['Thought 2', 'Thought 3']);
  });

  test("OpenAI's goes back encrypted, so that nothing depends on what OpenAI stores", async () => {
    const { server, model } = await setUp(RESPONSES, [oslo, 'Yes.']);
    const { turn } = await ask(model, { tools });
    await ask(model, { tools, messages: [question, turn, answers(turn)] });
    expect(server.requests[1].body.store).toBe(false);
    expect(server.requests[1].body.input).toContainEqual(server.requests[0].sent.output[0]);
  });
});

describe('a request', () => {
  test('carries the options, which win over ours', async () => {
    const providerOptions = { openai: { store: true, reasoningEffort: 'low' } };
    const { server, model } = await setUp(RESPONSES, ['Yes.'], { name: 'main', maxOutputTokens: 99, providerOptions });
    await ask(model);
    expect(model).toMatchObject({ name: 'main', provider: 'openai' });
    expect(server.requests[0].body).toMatchObject({ max_output_tokens: 99, store: true, reasoning: { effort: 'low' } });
  });

  test.each([
    [CLAUDE, (body) => body.output_config.format.schema],
    [RESPONSES, (body) => body.text.format.schema],
    [CHAT, (body) => body.response_format.json_schema.schema],
  ])('to %s asks for structured output', async (name, schemaOf) => {
    const { server, model } = await setUp(name, ['{"warm":true}']);
    const responseSchema = { type: 'object', properties: { warm: { type: 'boolean' } } };
    await ask(model, { responseSchema });
    expect(server.requests.map(({ body }) => schemaOf(body))).toMatchObject([responseSchema]);
  });

  test('through middleware keeps long numbers', async () => {
    const server = await serving(serveClaude([refund]));
    const model = aiSdk(wrapLanguageModel({ model: claudeAt(server.url), middleware: {} }));
    expect((await ask(model)).turn.calls[0].args).toEqual({ id: '2512292042121000001' });
  });

  test("by a provider's own fetch never passes on the number that it rounded", async () => {
    const server = await serving(serveClaude([refund]));
    const model = aiSdk(claudeAt(server.url, { fetch: ownFetch }));
    expect((await failureOf(ask(model))).message).toMatch(/may have been rounded/);
  });

  test("leaves the program's other requests as they are", async () => {
    const shop = await serving(
      serveJson(() => ({
        ...refund,
        status: 200,
        body: `{"input":${refund.args}}`,
        headers: { 'content-type': 'application/json' },
      })),
    );
    const read = async () => (await fetch(shop.url, { method: 'POST', body: '{}' })).text();
    const { model } = await setUp(CLAUDE, [async () => `Read ${await read()}`]);
    expect((await ask(model)).turn.text).toBe(`Read {"input":${refund.args}}`);
  });
});

test.each([
  [
    CLAUDE,
    claudeMessage(text('Yes.'), 'end_turn', {
      input_tokens: 10,
      cache_read_input_tokens: 60,
      cache_creation_input_tokens: 30,
      output_tokens: 25,
    }),
  ],
  [
    RESPONSES,
    response([outputText('Yes.')], {
      usage: {
        input_tokens: 100,
        input_tokens_details: { cached_tokens: 60 },
        output_tokens: 25,
        output_tokens_details: { reasoning_tokens: 20 },
      },
    }),
  ],
  [
    CHAT,
    chat({ content: 'Yes.' }, 'stop', {
      prompt_tokens: 100,
      prompt_tokens_details: { cached_tokens: 60 },
      completion_tokens: 25,
      completion_tokens_details: { reasoning_tokens: 20 },
    }),
  ],
])('the usage of %s counts cached and reasoning tokens once', async (name, reply) => {
  const { model } = await setUp(name, [reply]);
  expect((await ask(model)).usage).toEqual({ inputTokens: 100, outputTokens: 25 });
});

describe('a failure', () => {
  const invalid = (message) => claudeError(400, 'invalid_request_error', message);
  const halfCall = { type: 'tool_use', id: 'toolu_1', name: 'refund', input: {} };
  const failed = response([], { status: 'failed', error: { code: 'server_error', message: 'It broke' } });
  const incomplete = response([outputText('So')], { incomplete_details: { reason: 'max_output_tokens' } });
  const tooLong = refusal('Your input is too large.', { code: 'context_length_exceeded' });

  test.each([
    [CLAUDE, 'overload', claudeError(529, 'overloaded_error', 'Overloaded'), true, 'service', /529: Overloaded/],
    [
      CLAUDE,
      'a long prompt',
      invalid('prompt is too long: 210000 tokens > 200000 maximum'),
      false,
      'context',
      /210000/,
    ],
    [CLAUDE, 'no credit', invalid('Your credit balance is too low'), false, 'service', /out of credit/],
    [CLAUDE, 'a bad request', invalid('temperature: too high'), false, 'reply', /400: temperature/],
    [CLAUDE, 'a refusal', claudeMessage([], 'refusal'), false, 'reply', /refused/],
    [CLAUDE, 'a call that was cut off', claudeMessage([halfCall], 'max_tokens'), true, 'reply', /token limit/],
    [CLAUDE, 'a full context', claudeMessage(text('So'), 'model_context_window_exceeded'), false, 'context', /no room/],
    [CLAUDE, 'a pause', claudeMessage(text('So'), 'pause_turn'), true, 'reply', /pause_turn/],
    [CLAUDE, 'an empty answer', claudeMessage([]), true, 'reply', /empty/],
    [
      CLAUDE,
      'a page',
      { status: 200, body: '<html>Welcome</html>' },
      false,
      'service',
      /web page\. Check the base URL/,
    ],
    [CLAUDE, 'a dropped connection', () => Promise.reject(new Error('Crashed')), true, 'service', /No answer from/],
    [RESPONSES, 'a failed response', failed, true, 'service', /It broke/],
    [RESPONSES, 'a cut-off answer', incomplete, true, 'reply', /token limit/],
    [RESPONSES, 'a long prompt', tooLong, false, 'context', /too long/],
    [RESPONSES, 'no credit', refusal('Pay up', { code: 'insufficient_quota' }, 429), false, 'service', /out of credit/],
    [CHAT, 'a refusal', chat({ content: null, refusal: 'I cannot.' }, 'stop'), false, 'reply', /I cannot/],
    [CHAT, 'half of the arguments', { ...oslo, args: '{"city":"Os' }, true, 'reply', /not a JSON object/],
  ])('of %s by %s is explained and judged after one request', async (name, _, reply, retryable, fault, message) => {
    const { server, model } = await setUp(name, [reply]);
    const failure = await failureOf(ask(model, { tools }));
    expect(failure).toMatchObject({ retryable, fault, message: expect.stringMatching(message) });
    expect(server.requests).toHaveLength(1);
  });

  test("behind Vercel's gateway keeps its status and wait", async () => {
    const body = { error: { type: 'rate_limit_exceeded', message: 'Slow down' } };
    const server = await serving(serveJson(() => ({ status: 429, body, headers: { 'retry-after': '3' } })));
    const model = aiSdk(createGateway({ baseURL: server.url, apiKey: KEY })('anthropic/claude-sonnet-5-5'));
    expect(await failureOf(ask(model))).toMatchObject({
      message: 'HTTP 429, rate limit: Slow down.',
      retryAfterMs: 3000,
    });
  });

  test('for want of a key names the variable, and is not retried', async () => {
    const server = await serving(serveClaude(['No.']));
    const model = aiSdk(createAnthropic({ baseURL: server.url })('claude-sonnet-5-5'));
    const message = expect.stringContaining('ANTHROPIC_API_KEY');
    expect(await failureOf(ask(model))).toMatchObject({ message, retryable: false, fault: 'service' });
  });

  test('by a key with a line break does not quote it', async () => {
    const server = await serving(serveClaude(['No.']));
    const { message } = await failureOf(ask(aiSdk(claudeAt(server.url, { apiKey: 'first-half\nsecond-half' }))));
    expect(message).toContain('invalid header value');
    expect(message).not.toContain('half');
  });
});

describe('a model', () => {
  const older = (specificationVersion, result) => ({
    specificationVersion,
    provider: 'scripted',
    modelId: 'scripted older',
    supportedUrls: {},
    doGenerate: async () => ({ content: text('Yes.'), warnings: [], ...result }),
  });

  test('whose server wants reasoning on every turn gets a blank one where there is none', async () => {
    const missing = { statusCode: 400, responseBody: '{"error":"Missing `reasoning_content` field"}' };
    const usage = { inputTokens: { total: 10 }, outputTokens: { total: 5 } };
    const model = older('v3', { finishReason: { unified: 'stop' }, usage });
    const doGenerate = ({ prompt }) =>
      prompt[2].content[0].type === 'reasoning' ? model.doGenerate() : Promise.reject(missing);
    const messages = [question, { role: 'model', text: 'Let me see.', calls: [] }, question];
    expect((await ask(aiSdk({ ...model, doGenerate }), { messages })).turn.text).toBe('Yes.');
  });

  test('of version 2 has its plainer usage and endings read', async () => {
    const usage = { inputTokens: 10, outputTokens: 5, totalTokens: 15, cachedInputTokens: 60 };
    const providerMetadata = { anthropic: { cacheCreationInputTokens: 30 } };
    const reply = await ask(aiSdk(older('v2', { finishReason: 'stop', usage, providerMetadata })));
    expect(reply).toMatchObject({ turn: { text: 'Yes.' }, usage: { inputTokens: 100, outputTokens: 5 } });
    const failure = await failureOf(ask(aiSdk(older('v2', { finishReason: 'length', usage }))));
    expect(failure).toMatchObject({ message: expect.stringMatching(/token limit/), usage: { inputTokens: 10 } });
  });

  test.each([
    ['an id', 'openai/gpt-5', /gateway\('openai\/gpt-5'\)/],
    ['a provider', openaiAt('http://127.0.0.1:1'), /takes a language model/],
    ['an image model', openaiAt('http://127.0.0.1:1').image('gpt-image-1'), /takes a language model/],
    ['version 1', older('v1'), /AI SDK 5 or later/],
    ['a version to come', older('v5'), /Upgrade Toolwright/],
  ])('given as %s is refused with the next step', (_, model, message) => {
    expect(() => aiSdk(model)).toThrow(message);
  });
});
