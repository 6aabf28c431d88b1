/** The last step of the call path: what a tool returned becomes a checked value that says how good it is. */
import { failed, type Done, type Outcome } from '../domain/call.ts';
import { degradationOf, served, type Served } from '../domain/cascade.ts';
import type { Degradation } from '../domain/confidence.ts';
import { EncodedList } from '../domain/encoded-list.ts';
import { MB } from '../domain/limits.ts';
import { sentence } from '../domain/text.ts';
import { encodeValue, sizeOf, type Wire } from '../domain/wire.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import { tooLarge } from '../sandbox/exceeded.ts';
import type { Schema } from '../tools/schema/schema.ts';
import { Degraded } from '../tools/tool.ts';
import type { Source } from './source.ts';

export async function checkOutput(
  run: ActiveRun,
  { name, output }: { name: string; output?: Schema },
  returned: unknown,
): Promise<Outcome<Wire>> {
  const degradation = returned instanceof Degraded ? returned.why : undefined;
  const given: unknown = returned instanceof Degraded ? returned.value : returned;
  try {
    const isEncoded = given instanceof EncodedList;
    const checked = output && !isEncoded ? await output.check(given) : { ok: true as const, value: given };
    if (!checked.ok) throw new Error(checked.problem);
    const value = isEncoded ? given : encodeValue(checked.value, 'the result');
    const { resultMb } = run.runtime.config.limits;
    if (sizeOf(value) > resultMb * MB) return { status: 'failed', error: tooLarge(`The result of ${name}`, resultMb) };
    return { status: 'done', value, degradation };
  } catch (error) {
    return failed(
      'invalid_output',
      sentence(`${name} returned a result that is not valid: ${run.runtime.secrets.explain(error)}`),
    );
  }
}

/** What the caller gets: for a cascade, the value with its level and reason. */
export function present({ tool, rung, attempt }: Source, { value, degradation: own }: Done<Wire>): Done<Wire> {
  if (rung) {
    return asCascadeResult(value, {
      subject: tool.name,
      rung,
      errors: attempt.strategy?.errors ?? [],
      now: Date.now(),
      own,
    });
  }
  const degradation: Degradation | undefined = own && { ...own, reason: `${tool.name}: ${sentence(own.reason)}` };
  return { status: 'done', value, degradation };
}

export function asCascadeResult({ json, binaries }: Wire, how: Served): Done<Wire> {
  const whole = served(undefined, how);
  // Spliced in as text, because the value may be large.
  const value: Wire = { json: `{"result":${json},${JSON.stringify(whole).slice(1)}` };
  if (binaries) value.binaries = binaries.map(({ path, data }) => ({ path: ['result', ...path], data }));
  return { status: 'done', value, degradation: degradationOf(whole) };
}
