import { expect, test } from '@jest/globals';
import { failureIn } from '../../src/models/refusals.ts';

const DATE = 'Wed, 07 Jan 2026 14:10:00 GMT';
const read = (status, body, headers = {}) =>
  failureIn({ status, headers: { date: DATE, ...headers }, text: JSON.stringify(body) }, { hide: String, advice: {} });
const error = (more) => ({ error: { message: 'Slow down', ...more } });
const gemini = (retryDelay) => error({ details: [{}, { retryDelay }] });
const used = { 'x-ratelimit-reset-requests': '1m26.4s', 'x-ratelimit-reset-tokens': '7.5s' };

test.each([
  ["Gemini's seconds, which are rounded down", gemini('56s'), {}, 57_000],
  ["Gemini's zero", gemini('0s'), {}, 1000],
  ["Gemini's fraction", gemini('34.4s'), {}, 34_400],
  ["Gemini's OpenAI endpoint", [gemini('3s')], {}, 4000],
  ['Gemini behind OpenRouter', error({ metadata: { raw: JSON.stringify(gemini('3s')) } }), {}, 4000],
  ['retry-after-ms, which is the more exact', error(), { 'retry-after-ms': '1250.5', 'retry-after': '1' }, 1251],
  ["a date, by the server's clock", error(), { 'retry-after': 'Wed, 07 Jan 2026 16:10:00 GMT' }, 7_200_000],
  ['a date that has passed', error(), { 'retry-after': 'Wed, 07 Jan 2026 14:00:00 GMT' }, undefined],
  ['nonsense', error(), { 'retry-after': 'soon', 'retry-after-ms': 'Infinity' }, undefined],
  [
    "OpenRouter's reset",
    error({ metadata: { headers: { 'X-RateLimit-Reset': `${Date.parse(DATE) + 9000}` } } }),
    {},
    9000,
  ],
  ["OpenRouter's seconds", error({ metadata: { retry_after_seconds: 4 } }), {}, 4000],
  ['the limit that is used up', error(), { ...used, 'x-ratelimit-remaining-requests': '0' }, 86_400],
  ['limits that are not', error(), { ...used, 'x-ratelimit-remaining-requests': '9' }, undefined],
  ["Groq's words", error({ message: 'Please try again in 7m12.5s. Need more?' }), {}, 432_500],
  ["OpenAI's words", error({ message: 'Please try again in 120ms.' }), {}, 120],
  ["Azure's words", error({ message: 'Please retry after 6 seconds.' }), {}, 6000],
])('the wait is read from %s', (_, body, headers, retryAfterMs) => {
  expect(read(429, body, headers)).toMatchObject({ retryable: true, retryAfterMs });
});

test('a quota is named, however long the message', () => {
  const details = [{ violations: [{ quotaId: 'RequestsPerDay' }] }];
  expect(read(429, error({ message: 'Quota. '.repeat(200), details })).message).toMatch(
    /rate limit \(RequestsPerDay\)/,
  );
});

const upstream = { provider_name: 'Azure', raw: JSON.stringify(error({ message: 'Maximum context length is 8192' })) };
const inChoice = (problem) => ({ choices: [{ finish_reason: 'error', message: { content: 'So' }, error: problem }] });

test.each([
  ['no credit', error({ code: 402 }), false, 'service', /HTTP 402, out of credit/],
  ['a bad key', error({ code: 401 }), false, 'service', /HTTP 401/],
  ['a bad request', error({ code: '400' }), false, 'reply', /HTTP 400/],
  ['a limit with only a name', error({ code: 'rate_limit_exceeded' }), true, 'service', /HTTP 429/],
  ['a bare text', { error: 'It broke' }, true, 'service', /It broke/],
  ["the upstream's cause", error({ code: 400, metadata: upstream }), false, 'context', /Azure: Maximum context/],
  ['a choice that broke off', inChoice({ code: 503, message: 'Gone' }), true, 'service', /HTTP 503: Gone/],
])('under a 200, %s is judged as it would be under its own status', (_, body, retryable, fault, message) => {
  expect(read(200, body)).toMatchObject({ retryable, fault, message: expect.stringMatching(message) });
});

test('an error of null is none', () => {
  expect(read(200, { error: null, choices: [{ error: null }] })).toBeUndefined();
});

test('credit that is only held by requests in flight is waited for', () => {
  expect(read(402, error(), { 'retry-after': '2' })).toMatchObject({ retryable: true, retryAfterMs: 2000 });
});
