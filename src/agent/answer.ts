/** Whether the model's last words are an answer that its caller will take. */
import { setTimeout as sleep } from 'node:timers/promises';
import { failed, type Failed } from '../domain/call.ts';
import { messageOf } from '../domain/errors.ts';
import { parseArguments } from '../domain/json-text.ts';
import type { Message, ToolDeclaration } from '../domain/model.ts';
import { clip } from '../domain/text.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import type { AnswerChecks } from '../store/answer-checks.ts';
import { digest } from '../store/hash.ts';
import { readLongNumbers } from '../tools/arguments.ts';
import { toSchema, type Checked } from '../tools/schema/schema.ts';

const CLIENT_PATIENCE_MS = 60_000;
const POLL_MS = 50;
const MAX_DETAILS_CHARS = 100_000;

export async function readAnswer(answerChecks: AnswerChecks, run: ActiveRun, text: string): Promise<Checked | Failed> {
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
  return checked.ok && refined ? askClient(answerChecks, run, checked.value) : checked;
}

/** Only the client has the schema's refinements. An answer that it has not checked is no success, but is not lost. */
async function askClient(answerChecks: AnswerChecks, run: ActiveRun, value: unknown): Promise<Checked | Failed> {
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

const OPENING = 'Nothing was run: your reply holds no tool call.';

/**
 * Small models often write a call out, or announce it, and stop. Taken as an answer, that ends a run with nothing done.
 * Gives what to tell such a model. It is told once, so that an answer may name a tool.
 */
export function reminderFor(text: string, tools: ToolDeclaration[], messages: Message[]): string | undefined {
  const last = messages.at(-1);
  if (last?.role === 'user' && last.text.startsWith(OPENING)) return undefined;
  const names = tools.map(({ name }) => RegExp.escape(name)).join('|');
  const signs = [
    String.raw`^\s*(?:(?:const|let) [^=\n]{1,80}= |return )?await tools\.\w+\(`,
    String.raw`"name":\s*"(?:${names})",\s*"(?:arguments|parameters)"`,
    String.raw`\b(?:I|we)(?: will|'ll| need to| should) (?:\w+ )?(?:call|use)\b[^.\n]{0,40}\b(?:${names})\b`,
  ];
  if (!new RegExp(signs.join('|'), 'im').test(text)) return undefined;
  return `${OPENING} If you meant to call a tool, make that function call now, with no other text. If not, give your final answer again.`;
}
