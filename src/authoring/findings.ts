/** A failed test, told twice: whole for the caller, and without real data for the model that repairs the draft. */
import type { Example } from '../domain/made-tool.ts';
import { clip, sentence } from '../domain/text.ts';
import { decodeValue } from '../domain/wire.ts';
import type { Attempt, Subject } from './attempt.ts';
import { shapeOf } from '../domain/shape.ts';
import { redact } from './boundary.ts';
import { differenceOf } from './compare.ts';
import type { Finding } from './workshop.ts';

const MAX_VALUE_CHARS = 300;

/** `undefined` when it passed. `withheld` marks an input that the author has not been shown. */
export function judge(
  label: string,
  subject: Subject,
  example: Pick<Example, 'input'> & Partial<Example>,
  result: Attempt,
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

const WITHHELD = 'The values are real data, so they are left out.';

function show(value: unknown): string {
  return value === undefined ? 'nothing' : clip(JSON.stringify(value), MAX_VALUE_CHARS);
}
