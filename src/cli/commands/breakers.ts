import { ToolwrightError } from '../../domain/errors.ts';
import { clip, count } from '../../domain/text.ts';
import { table } from '../output.ts';
import type { Session } from '../session.ts';
import { fromNow } from '../timeline.ts';

const MAX_ERROR_CHARS = 100;

export async function list(session: Session, filter: { scope?: string }): Promise<void> {
  const breakers = await (await session.bareClient()).breakers.list({ scope: filter.scope });
  const rows = breakers.map(({ name, scope = '(all)', state, failures, openUntil, lastError }) => [
    name,
    scope,
    state,
    String(failures),
    state === 'open' && openUntil !== undefined ? fromNow(openUntil) : '',
    clip(lastError, MAX_ERROR_CHARS),
  ]);
  const heads = ['BREAKER', 'SCOPE', 'STATE', 'FAILURES', 'NEXT PROBE', 'LAST ERROR'];
  session.answer(breakers, rows.length === 0 ? 'No source is failing.' : table([heads, ...rows]));
}

export async function reset(session: Session, { scope }: { scope?: string }, name?: string): Promise<void> {
  const { breakers } = await session.bareClient();
  const names = (await breakers.list({ scope })).map((each) => each.name).filter((each) => each === (name ?? each));
  if (name !== undefined && names.length === 0) {
    throw new ToolwrightError('not_found', `No breaker is named "${name}"; "toolwright breakers" lists them.`);
  }
  await breakers.reset(name, { scope });
  session.answer({ reset: names }, `Reset ${count(names.length, 'breaker')}.`);
}
