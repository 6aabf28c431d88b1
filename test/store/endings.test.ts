import { describe, expect, test } from '@jest/globals';
import { ENGINES, runRecord, useEngines } from './engines.ts';

const { fresh } = useEngines();

describe.each(ENGINES)('on %s', (engine) => {
  test('late word of an end closes neither a run that a reset has brought back, nor its questions', async () => {
    const { runs, lineages, approvals, blobs } = await fresh(engine);
    await runs.open(runRecord('run'));
    const result = await blobs.putValue({ usage: { inputTokens: 0, outputTokens: 0 } }, 'run');
    const before = await lineages.epochOf('run', 'first');
    const after = await lineages.epochOf('run', 'reset');
    const question = { id: 'q', kind: 'call', tool: 'pay', args: { value: {} }, hint: 'Pay?' };
    await approvals.open('run', question, Date.now(), Date.now() + 60_000);

    const endAt = async ({ epoch }) => {
      await runs.withdrawQuestions('run', epoch);
      await runs.close('run', { status: 'completed', result }, epoch);
      return [(await runs.byExecution('run')).status, (await approvals.get('q')).settlement];
    };
    expect(await endAt(before)).toEqual(['waiting', undefined]);
    expect(await endAt(after)).toEqual(['completed', { status: 'withdrawn' }]);
  });
});
