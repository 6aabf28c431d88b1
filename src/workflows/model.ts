/** Asking the list of models, in rounds. Each attempt's activity decides whether and when its model is asked again. */
import type { Consulted, ModelAttempt, ModelWait } from '../domain/agent.ts';
import { failed, type Done, type Failed } from '../domain/call.ts';
import { causes, type StrategyError } from '../domain/cascade.ts';
import { NO_MODEL, type ModelRequest } from '../domain/model.ts';
import type { Outage } from '../domain/retry.ts';
import { clip, summarize } from '../domain/text.ts';
import { because, MAX_ERROR_CHARS } from './cascade.ts';
import { showDetails } from './details.ts';
import type { Frame } from './frame.ts';

/** Where one model stands with this request. */
interface Standing {
  model: string;
  tries: number;
  lastError?: string;
  outage?: Outage;
  /** When it may be asked again. Absent once it has been given up. */
  readyAt?: number;
}

type Ask<Value> = (attempt: ModelAttempt, lastError: string | undefined) => Promise<Consulted<Value>>;

/**
 * Goes down the list of models, with each one's retries, and then waits for those that may come back. `invoke` runs
 * one activity, which calls `consult`; `via` is the end of its summary, naming the model and why it is being tried.
 */
export function askModel<Value>(
  parent: Frame,
  name: string,
  purpose: ModelRequest['purpose'],
  invoke: (attempt: ModelAttempt, via: string) => Promise<Consulted<Value>>,
): Promise<Done<Value> | Failed> {
  const { run } = parent;
  const { models } = run.state.rules;

  const counted: Ask<Value> = async (attempt, lastError) => {
    const result = await invoke(attempt, `${attempt.model}${because(attempt.errors, attempt.number, lastError)}`);
    const { usage } = run.state;
    usage.inputTokens += result.usage?.inputTokens ?? 0;
    usage.outputTokens += result.usage?.outputTokens ?? 0;
    if (result.status === 'done') {
      usage[purpose === 'agent' ? 'turns' : 'generationCalls']++;
      run.consume(result.degradation);
    }
    return result;
  };

  return parent.nest(name, async (frame) =>
    models.length === 0 ? failed('model_failed', NO_MODEL) : inRounds(frame, models, counted),
  );
}

async function inRounds<Value>(frame: Frame, models: string[], ask: Ask<Value>): Promise<Done<Value> | Failed> {
  const round = frame.local('round', () => ({
    at: 0,
    standings: models.map((model): Standing => ({ model, tries: 0, readyAt: 0 })),
  }));
  const isDue = ({ readyAt = Infinity }: Standing): boolean => readyAt <= round.at;
  for (;;) {
    const standings = [...round.standings];
    for (const [index, standing] of round.standings.entries()) {
      if (!isDue(standing)) continue;
      const others = {
        errors: errorsOf(standings.slice(0, index)),
        next: standings.slice(index + 1).find(isDue)?.model,
        resting: soonest(standings.toSpliced(index, 1)),
      };
      const result = await frame.nest(`strategy:${standing.model}`, (inner) => tryModel(inner, standing, others, ask));
      if (result.status === 'done' || !result.fallback) return result;
      standings[index] = { model: standing.model, tries: 0, ...result.standing, lastError: result.error.message };
    }

    const wait = soonest(standings);
    if (!wait) return failed('model_failed', `No model answered: ${causes(errorsOf(standings))}.`);
    const until = Date.parse(wait.until);
    await pause(frame, 'wait', until - Date.now(), wait);
    Object.assign(round, { at: Math.max(until, Date.now()), standings });
    for (const name of ['wait', ...models.map((model) => `strategy:${model}`)]) frame.forget(name);
  }
}

/** Until it answers, or it is another model's turn. */
async function tryModel<Value>(
  frame: Frame,
  { model, tries, lastError, outage }: Standing,
  others: Pick<ModelAttempt, 'errors' | 'next' | 'resting'>,
  ask: Ask<Value>,
): Promise<Done<Value> | (Failed & { standing?: Standing })> {
  for (let number = tries + 1; ; number++) {
    const attempt = { path: frame.path, model, number, outage, ...others };
    const result = await frame.step(`try:${number}`, () => ask(attempt, lastError));
    if (result.status === 'done') return result;
    outage = result.outage ?? outage;
    lastError = result.error.message;
    if (result.status === 'failed') {
      const readyAt = result.againInMs === undefined ? undefined : Date.now() + result.againInMs;
      return { ...result, standing: { model, tries: number, outage, readyAt } };
    }
    await pause(frame, `wait:${number}`, result.delayMs, { model, cause: lastError });
  }
}

async function pause(
  frame: Frame,
  name: string,
  ms: number,
  { model, cause }: Omit<ModelWait, 'until'>,
): Promise<void> {
  const { run } = frame;
  const wait = { model, cause, until: new Date(frame.local(name, () => Date.now() + ms)).toISOString() };
  run.modelWaits.add(wait);
  showDetails(run);
  await frame.sleep(name, ms, { summary: summarize(`Before asking ${model} again, after: ${cause}`) });
  run.modelWaits.delete(wait);
  showDetails(run);
}

function errorsOf(standings: Standing[]): StrategyError[] {
  return standings.map(({ model, lastError = '' }) => ({ strategy: model, message: clip(lastError, MAX_ERROR_CHARS) }));
}

/** Of those that have failed and may come back. */
function soonest(standings: Standing[]): ModelWait | undefined {
  const [first] = standings.filter(({ readyAt }) => readyAt).toSorted((a, b) => a.readyAt! - b.readyAt!);
  return first && { model: first.model, cause: first.lastError!, until: new Date(first.readyAt!).toISOString() };
}
