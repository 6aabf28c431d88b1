/** A failed test, told twice: whole for the caller, and without real data for the model that repairs the draft. */
import type { Json } from '../domain/json.ts';
import type { Example, TestRun } from '../domain/made-tool.ts';
import { shapeOf } from '../domain/shape.ts';
import { clip, count, sentence } from '../domain/text.ts';
import { decodeValue } from '../domain/wire.ts';
import { redact } from './boundary.ts';
import { differenceOf } from './compare.ts';
import type { Observed, Testable } from './run-draft.ts';
import type { Finding } from './workshop.ts';

const MAX_VALUE_CHARS = 300;
/** A review is stored and sent whole, and a trial may return a whole file. */
const MAX_REVIEWED_CHARS = 4000;

/** `undefined` when it passed. `withheld` marks an input that the author has not been shown. */
export function judge(
  label: string,
  subject: Testable,
  example: Pick<Example, 'input'> & Partial<Example>,
  result: Observed,
  withheld: boolean,
): Finding | undefined {
  const { error } = result;
  const difference = error || example.output === undefined ? undefined : differenceOf(example.output, result.value);
  if (!error && !difference) return undefined;

  const where = error?.line === undefined ? '' : ` at line ${error.line}`;
  const under = difference?.path ? ` under ${difference.path}` : '';
  const what = error
    ? `failed${where}: ${sentence(clip(error.message, MAX_VALUE_CHARS * 2))}`
    : `gave ${show(difference!.actual)}${under}, but should give ${show(difference!.expected)}.`;
  const full = `${label}, with input ${show(example.input)}, ${what}`;
  if (!withheld && !result.sawRealData) return { full, safe: full };

  const { manifest, program, bundle, grants } = subject;
  const schemas = [...grants.tools.values()].map(({ input, output }) => [input.json, output?.json]);
  const known = JSON.stringify([manifest.description, manifest.input, manifest.output, schemas, program]);
  const shape = (value: unknown): string => shapeOf(value, known);
  const reads = result.reads.map(({ tool, args, answer }) => {
    const outcome = 'error' in answer ? `failed with ${answer.error.code}` : `gave ${shape(decodeValue(answer.value))}`;
    return `Its call ${tool}(${shape(decodeValue(args))}) ${outcome}.`;
  });
  const problem = !error
    ? `gave the wrong result: it returned ${shape(result.value)}, and the right result is ${shape(example.output)}.`
    : error.code === 'invalid_output' && 'value' in result
      ? `returned ${shape(result.value)}, which does not fit the output schema.`
      : `failed${where} with ${error.code}: "${redact(error.message, program, Object.values(bundle))}".`;
  const safe = [`${label}, with an input of type ${shape(example.input)}, ${problem}`, ...new Set(reads), WITHHELD];
  return { full, safe: safe.join(' ') };
}

export function testRunOf(
  label: string,
  status: TestRun['status'],
  example: Pick<Example, 'input'> & Partial<Example>,
  { value, error, writes }: Observed,
): TestRun {
  const run: TestRun = { label, status, ...(error && { error: clip(error.message, MAX_REVIEWED_CHARS) }) };
  const values = {
    input: example.input,
    mocks: example.mocks,
    expected: status === 'failed' ? example.output : undefined,
    output: value,
    writes: writes.length > 0 ? writes : undefined,
  };
  const cuts: string[] = [];
  for (const field of ['input', 'mocks', 'expected', 'output', 'writes'] as const) {
    if (values[field] === undefined) continue;
    const text = JSON.stringify(values[field], withBytesCounted);
    const isCut = text.length > MAX_REVIEWED_CHARS;
    run[field] = isCut ? clip(text, MAX_REVIEWED_CHARS) : (JSON.parse(text) as Json);
    if (isCut) cuts.push(`"${field}" is the start of ${count(text.length, 'character')} of JSON.`);
  }
  return cuts.length > 0 ? { ...run, note: cuts.join(' ') } : run;
}

function withBytesCounted(this: Record<string, unknown>, key: string, value: unknown): unknown {
  const raw = this[key];
  return ArrayBuffer.isView(raw) ? `(${count(raw.byteLength, 'byte')})` : value;
}

const WITHHELD = 'The values are real data, so they are left out.';

function show(value: unknown): string {
  return value === undefined ? 'nothing' : clip(JSON.stringify(value), MAX_VALUE_CHARS);
}
