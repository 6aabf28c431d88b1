import type { Consulted, ModelAttempt } from '../domain/agent.ts';
import { failed, type Done, type Failed } from '../domain/call.ts';
import { causes } from '../domain/cascade.ts';
import { NO_MODEL, type ModelRequest } from '../domain/model.ts';
import { because, descend } from './cascade.ts';
import type { Frame } from './frame.ts';

/**
 * Goes down the list of models, with each one's retries. `invoke` runs one activity, which calls `consult`;
 * `via` is the end of its summary, naming the model and why it is being tried.
 */
export function askModel<Value>(
  parent: Frame,
  name: string,
  purpose: ModelRequest['purpose'],
  invoke: (attempt: ModelAttempt, via: string) => Promise<Consulted<Value>>,
): Promise<Done<Value> | Failed> {
  const { run, path } = parent;
  const { models } = run.state.rules;

  async function counted(attempt: ModelAttempt, lastError: string | undefined): Promise<Consulted<Value>> {
    const result = await invoke(attempt, `${attempt.model}${because(attempt.errors, attempt.number, lastError)}`);
    const { usage } = run.state;
    usage.inputTokens += result.usage?.inputTokens ?? 0;
    usage.outputTokens += result.usage?.outputTokens ?? 0;
    if (result.status === 'done') {
      usage[purpose === 'agent' ? 'turns' : 'generationCalls']++;
      run.consume(result.degradation);
    }
    return result;
  }

  return parent.nest(name, async (frame) => {
    if (models.length === 0) return failed('model_failed', NO_MODEL);
    const outcome = await descend<Value>(frame, models, async (inner, model, errors) => {
      let lastError: string | undefined;
      for (let number = 1; ; number++) {
        const result = await inner.step(`try:${number}`, () => counted({ path, model, number, errors }, lastError));
        if (result.status !== 'retry') return result;
        lastError = result.error.message;
        await inner.sleep(`wait:${number}`, result.delayMs, { summary: 'Before asking the model again' });
      }
    });
    return outcome.status === 'exhausted'
      ? failed('model_failed', `No model answered: ${causes(outcome.errors)}.`)
      : outcome;
  });
}
