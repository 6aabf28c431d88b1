/** The tokens that each run has used, by model. They are taken from its timeline, so a run counts however it ends. */
import type { EventBody } from '../domain/events.ts';
import type { RunResult } from '../domain/run.ts';
import { Blobs } from './blobs.ts';
import { upsert, type Db, type Tables } from './tables.ts';

const DISCARDED = 'discarded';

export function tokensOf({
  model,
  usage,
}: Extract<EventBody, { type: 'model.replied' }>): Pick<Tables['tokens'], 'model' | 'input' | 'output'> {
  // A user's own model may report anything, and that must not keep its reply off the timeline.
  const whole = (amount: number): number => (Number.isSafeInteger(Math.round(amount)) ? Math.round(amount) : 0);
  return { model, input: whole(usage?.inputTokens), output: whole(usage?.outputTokens) };
}

/**
 * A reply that could not be used is paid for too, but only the run's result counts its tokens. They go to the model
 * that failed last.
 */
export async function countDiscardedReplies(db: Db, execution: string, result: string): Promise<void> {
  const events = await db
    .selectFrom('events')
    .select(['at', 'body'])
    .where('execution', '=', execution)
    .where((is) => is.or([is('body', 'like', '%"tool":"model"%'), is('body', 'like', '%"attempt":{%')]))
    .orderBy('id')
    .execute();
  const failure = events
    .map(({ at, body }) => ({ at, model: failedModel(JSON.parse(body) as EventBody) }))
    .findLast(({ model }) => model !== undefined);
  if (!failure) return;

  const { usage } = await new Blobs(db).getValue<RunResult>(result);
  const counted = await db.selectFrom('tokens').selectAll().where('execution', '=', execution).execute();
  const rest = (total: number, column: 'input' | 'output'): number =>
    Math.max(
      0,
      counted.reduce((left, row) => left - (row.key === DISCARDED ? 0 : row[column]), Math.round(total) || 0),
    );
  const [input, output] = [rest(usage.inputTokens, 'input'), rest(usage.outputTokens, 'output')];
  if (input + output === 0) return;
  const row = { execution, key: DISCARDED, at: failure.at, model: failure.model!, input, output };
  await upsert(db, 'tokens', ['execution', 'key'], row);
}

function failedModel(event: EventBody): string | undefined {
  if (event.type === 'notice') return event.attempt?.model;
  return event.type === 'cascade.fell' && event.tool === 'model' ? event.strategy : undefined;
}
