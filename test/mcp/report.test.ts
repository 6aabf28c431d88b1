import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { failedRun, NO_USAGE } from '../../src/domain/run.ts';
import { messageOf } from '../../src/mcp/asking.ts';
import { pageOf, reportDryRun, reportFinished, reportWaiting } from '../../src/mcp/report.ts';

test('the pages of any text or bytes join up to the whole', async () => {
  const piece = fc.oneof(
    fc.string({ unit: 'binary', minLength: 1 }).map((text) => Buffer.from(text)),
    fc.uint8Array({ minLength: 1 }).map((bytes) => Buffer.from(bytes)),
  );
  await fc.assert(
    fc.property(piece, fc.nat(5000), (bytes, times) => {
      const whole = Buffer.concat(Array(times).fill(bytes));
      const pages = [];
      for (let offset = 0; offset !== undefined;) {
        const { text, base64, nextOffset } = pageOf(whole, offset);
        pages.push(text === undefined ? Buffer.from(base64, 'base64') : Buffer.from(text));
        offset = nextOffset;
      }
      expect(Buffer.concat(pages).equals(whole)).toBe(true);
    }),
    { seed: 1, numRuns: 60 },
  );
});

test('a run that is large in every part has a small report, which still counts every write', () => {
  const long = '"\u0001'.repeat(2000);
  const many = (item) => Array(300).fill(item);
  const finished = reportFinished({
    runId: 'big',
    status: 'completed',
    result: many(long),
    confidence: 'low',
    reason: long,
    usage: NO_USAGE,
    logs: many(long),
    files: many({ path: 'a'.repeat(200), bytes: 1 }),
    writes: [...many({ tool: 'buy', args: { long }, key: 'k', status: 'done' }), { args: {}, status: 'unknown' }],
  });
  expect(finished).toMatchObject({
    truncated: ['result', 'writes', 'files', 'logs'],
    writeCounts: { done: 300, unknown: 1 },
  });
  const waiting = reportWaiting('big', many({ id: 'a', kind: 'call', tool: 'buy', args: { long }, hint: long }));
  expect(waiting.next).toContain('300 answers');
  expect(waiting.approvals.length).toBeGreaterThan(0);
  const lines = many({ line: 1, tool: 'buy', args: { long }, reasons: [long] });
  const dry = reportDryRun({ ...failedRun('big', { code: 'denied', message: '' }), plan: { lines, totals: {} } });
  expect(dry).toMatchObject({ plan: { count: 300 }, truncated: ['plan'] });
  for (const report of [finished, waiting, dry]) expect(JSON.stringify(report).length).toBeLessThan(30_000);
});

test('a form is offered only for what it can show whole, and its text stays on its line', () => {
  const line = { line: 1, tool: 'buy', args: { part: 'nut\u202e' }, reasons: ['Why?\n2. buy {}'] };
  expect(messageOf({ kind: 'plan', lines: [line] })).toContain('nut\\u{202e}"}\n    - Why?\\u{a}2. buy {}\n');
  expect(messageOf({ kind: 'plan', lines: Array(200).fill(line) })).toBeUndefined();
  expect(messageOf({ kind: 'register', hint: 'Register it?', args: {} })).toBeUndefined();
});
