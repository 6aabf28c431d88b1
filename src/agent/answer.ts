/** Whether the model's last words are an answer that its caller will take. */
import { setTimeout as sleep } from 'node:timers/promises';
import { failed, type Failed } from '../domain/call.ts';
import { messageOf } from '../domain/errors.ts';
import { parseArguments } from '../domain/json-text.ts';
import { clip } from '../domain/text.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import { digest } from '../store/hash.ts';
import { readLongNumbers } from '../tools/arguments.ts';
import { toSchema, type Checked } from '../tools/schema/schema.ts';

const CLIENT_PATIENCE_MS = 60_000;
const POLL_MS = 50;
const MAX_DETAILS_CHARS = 100_000;

export async function readAnswer(run: ActiveRun, text: string): Promise<Checked | Failed> {
  const { output, refined } = run.record.settings;
  if (!output) return { ok: true, value: text };
  let value: unknown;
  try {
    value = parseArguments(/^```\w*\s*\n([^]*)\n\s*```$/.exec(text.trim())?.[1] ?? text);
  } catch (error) {
    return { ok: false, problem: `it is not JSON (${messageOf(error)})` };
  }
  const read = readLongNumbers(value, output);
  const checked = read.ok ? await toSchema(output, 'output').check(read.value) : read;
  return checked.ok && refined ? askClient(run, checked.value) : checked;
}

/** Only the client has the schema's refinements. An answer that it has not checked is no success, but is not lost. */
async function askClient(run: ActiveRun, value: unknown): Promise<Checked | Failed> {
  const { answerChecks } = run.store;
  const check = { execution: run.execution, key: digest(value), answer: await run.packValue(value) };
  await answerChecks.ask(check);
  for (const until = Date.now() + CLIENT_PATIENCE_MS; Date.now() < until;) {
    const verdict = await answerChecks.verdict(check);
    if (verdict) return verdict.problem === null ? { ok: true, value } : { ok: false, problem: verdict.problem };
    await sleep(POLL_MS, undefined, { signal: run.delivery.signal });
  }
  const { error } = failed(
    'unavailable',
    "The answer could not be checked against the output schema's refinements, because the client that has them is gone. " +
      'It is in the details. Keep that client open, or make the same request with the same id from the one that replaces it.',
  );
  return { status: 'failed', error: { ...error, details: clip(JSON.stringify(value), MAX_DETAILS_CHARS) } };
}
