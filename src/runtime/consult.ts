/** One attempt of one model: a rung of the cascade of models. */
import type { Consulted, ModelAttempt } from '../domain/agent.ts';
import { failed } from '../domain/call.ts';
import { degradationOf, served } from '../domain/cascade.ts';
import { ModelError, type Model, type ModelErrorOptions, type ModelRequest, type ModelTurn } from '../domain/model.ts';
import { delayAfter, type RetryPolicy } from '../domain/retry.ts';
import { clip } from '../domain/text.ts';
import type { ActiveRun } from './active-run.ts';
import { behindBreaker, type Health } from './breaker.ts';
import { within } from './within.ts';

const BREAKER = { failures: 5, cooldownMs: 30_000 };
const LAST_RESORT: RetryPolicy = { maxAttempts: 4, initialInterval: 500, maxInterval: 30_000 };
/** With another model to go to, neither a third try nor a long wait is worth it. */
const WITH_FALLBACK: RetryPolicy = { maxAttempts: 2, initialInterval: 500, maxInterval: 10_000 };
const MAX_EVENT_TEXT_CHARS = 300;

/** `requestFor` may fit the request to the model. Done, it gives the model's turn. */
export async function consult(
  run: ActiveRun,
  attempt: ModelAttempt,
  requestFor: (model: Model) => ModelRequest | Promise<ModelRequest>,
): Promise<Consulted<ModelTurn>> {
  const { models } = run.runtime.config;
  const index = models.findIndex(({ name }) => name === attempt.model);
  const model = models[index];
  const next = models[index + 1]?.name;
  const began = Date.now();
  const result: Consulted<ModelTurn> = model
    ? await behindBreaker(
        run.store.breakers,
        // Skipping the last model would fail a run that waiting might save.
        {
          name: `model/${model.name}`,
          scope: run.record.scope,
          caller: await run.caller(),
          ...BREAKER,
          probeMs: model.timeoutMs,
          force: next === undefined,
        },
        async () => generate(run, model, await requestFor(model), attempt, next ? WITH_FALLBACK : LAST_RESORT),
      )
    : { ...failed('model_failed', 'it is no longer in the config'), fallback: true };

  const { path, model: strategy } = attempt;
  const durationMs = Date.now() - began;
  if (result.status === 'failed') {
    const { message } = result.error;
    await run.emit({ type: 'cascade.fell', path, tool: 'model', strategy, message, next, durationMs });
  } else if (result.status === 'retry') {
    const message = `${strategy} will be asked again: ${result.error.message}`;
    await run.emit({ type: 'notice', message, attempt: { path, model: strategy, durationMs } });
  }
  return result;
}

async function generate(
  run: ActiveRun,
  model: Model,
  request: ModelRequest,
  { path, number, errors }: ModelAttempt,
  policy: RetryPolicy,
): Promise<{ result: Consulted<ModelTurn>; health: Health }> {
  const { signal } = run.delivery;
  const began = Date.now();
  let reply;
  try {
    reply = await within(model.timeoutMs, (own) => model.generate(request, { signal: own() }), signal);
  } catch (thrown) {
    signal.throwIfAborted();
    const { secrets } = run.runtime;
    const { retryable, retryAfterMs, fault, usage }: ModelErrorOptions =
      thrown instanceof ModelError ? thrown : { retryable: true, fault: 'service' };
    const message = thrown instanceof ModelError ? secrets.hide(thrown.message) : secrets.explain(thrown);
    const error = new ModelError(message, { retryable, retryAfterMs, fault, usage });
    return { result: afterFailure(error, number, policy), health: error.fault === 'service' ? error : 'unproven' };
  }

  const { turn, usage } = reply;
  await run.emit({
    type: 'model.replied',
    path,
    purpose: request.purpose,
    model: model.name,
    provider: model.provider,
    text: clip(turn.text, MAX_EVENT_TEXT_CHARS),
    calls: turn.calls.map(({ name }) => name),
    usage,
    requestBytes: Buffer.byteLength(JSON.stringify(request)),
    durationMs: Date.now() - began,
  });
  const rung = { name: model.name, level: errors.length === 0 ? 'ideal' : 'good' } as const;
  const degradation = degradationOf(served(null, { subject: 'model', rung, errors, now: Date.now() }));
  return { result: { status: 'done', value: turn, usage, degradation }, health: 'healthy' };
}

function afterFailure(failure: ModelError, attempt: number, policy: RetryPolicy): Consulted<never> {
  const { retryable, retryAfterMs, fault, usage } = failure;
  const error = failure.toFailure();
  // The next attempt compacts the conversation further.
  const delayMs = fault === 'context' ? delayAfter(attempt, LAST_RESORT, 0) : delayAfter(attempt, policy, retryAfterMs);
  const worthIt =
    fault === 'context' || (retryable && (policy === LAST_RESORT || (delayMs ?? 0) <= policy.maxInterval));
  return worthIt && delayMs !== undefined
    ? { status: 'retry', delayMs, error, usage }
    : { status: 'failed', error, fallback: true, usage };
}
