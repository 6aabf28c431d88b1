/** One run of a draft on one input. Invariant: nothing here writes, asks a person or reaches the network. */
import { toSchema, type Schema } from '../catalog/schema.ts';
import type { Tool } from '../catalog/tool.ts';
import { served } from '../domain/cascade.ts';
import type { Failure } from '../domain/errors.ts';
import { isRecord, type Json, type JsonObject, type JsonSchema } from '../domain/json.ts';
import type { Example, Mock } from '../domain/made-tool.ts';
import { decodeValue, encodeValue, type Wire } from '../domain/wire.ts';
import type { Bundle } from '../sandbox/types.ts';
import type { Built } from './build.ts';
import { differenceOf } from './compare.ts';
import type { Answer, Workshop } from './workshop.ts';

const CALLS_KEPT = 5;
/** A model may think up an input that no code could finish. */
const BLIND_CPU_MS = 5000;

export interface Subject extends Built {
  bundle: Bundle;
  input: Schema;
  output?: Schema;
}

export interface Attempt {
  value?: unknown;
  error?: Failure;
  /** It was given data that came from no spec. */
  sawRealData: boolean;
  /** The first few real reads. */
  reads: { tool: string; args: Wire; answer: Answer }[];
  /** The first real read that failed. */
  failedRead?: Failure;
  mocked: boolean;
  /** A write that had no mock, and got an empty result. */
  stubbed?: string;
  /** A read that had no mock and could not be made. */
  unanswered?: string;
}

/** Gives the compiler's error when the program does not compile. */
export async function prepare(shop: Workshop, built: Built): Promise<Subject | { error: Failure }> {
  const compiled = await shop.sandbox.compile(built.program, shop.limits);
  if ('error' in compiled) return compiled;
  const { input, output } = built.manifest;
  return { ...built, ...compiled, input: toSchema(input, 'input'), output: output && toSchema(output, 'output') };
}

export function mocksOf({ mocks = [] }: Pick<Example, 'mocks'>): Mock[] {
  return Array.isArray(mocks) ? mocks : Object.entries(mocks).map(([tool, result]) => ({ tool, result }));
}

/** A `blind` case was made up by a model, so it gets no real reads either. */
export async function attempt(
  shop: Workshop,
  subject: Subject,
  input: JsonObject,
  { mocks, blind = false, preferReal = false }: { mocks: Mock[]; blind?: boolean; preferReal?: boolean },
): Promise<Attempt> {
  const seen: Attempt = { sawRealData: false, reads: [], mocked: false };
  const { changing } = subject.grants;

  async function readForReal(tool: Tool, args: Wire): Promise<Answer | undefined> {
    const answer = blind || changing.has(tool.name) || tool.network ? undefined : await shop.read(tool, args);
    if (!answer) return undefined;
    seen.sawRealData = true;
    if (seen.reads.length < CALLS_KEPT) seen.reads.push({ tool: tool.name, args, answer });
    if ('error' in answer) seen.failedRead ??= answer.error;
    return answer;
  }

  function readMock(tool: Tool, args: JsonObject): Answer | undefined {
    const mock = mocks.find((each) => each.tool === tool.name && includes(args, each.args));
    // No model can make up a binary file, and a draft is right to choke on its attempt.
    if (!mock || (blind && wantsBytes(tool, args))) return undefined;
    seen.mocked = true;
    if (mock.error !== undefined) return { error: { code: 'tool_failed', message: mock.error } };
    return { value: encodeValue(asReturned(tool, args, mock.result ?? null)) };
  }

  async function onCall(name: string, wire: Wire): Promise<Answer> {
    const tool = subject.grants.tools.get(name);
    if (!tool) return { error: { code: 'not_allowed', message: `${name} is not among the tools in "uses".` } };
    const args = (decodeValue(wire) ?? {}) as JsonObject;
    const checked = await tool.input.check(args);
    if (!checked.ok) {
      return {
        error: { code: 'invalid_input', message: `The arguments of ${name} are not valid: ${checked.problem}` },
      };
    }
    const answer = preferReal
      ? ((await readForReal(tool, wire)) ?? readMock(tool, args))
      : (readMock(tool, args) ?? (await readForReal(tool, wire)));
    if (answer) return answer;
    if (changing.has(name)) {
      seen.stubbed ??= name;
      return { value: encodeValue(asReturned(tool, args, stubOf(tool.output?.json))) };
    }
    seen.unanswered ??= name;
    return { error: { code: 'unavailable', message: `${name} is not called under test, and has no mock.` } };
  }

  const fits = await subject.input.check(input);
  if (!fits.ok)
    return { ...seen, error: { code: 'invalid_input', message: `The input is not valid: ${fits.problem}` } };
  const limits = blind ? { ...shop.limits, cpu: Math.min(shop.limits.cpu, BLIND_CPU_MS) } : shop.limits;
  const options = { input: encodeValue(input), limits, onCall, timers: 'skip' as const, signal: shop.signal };
  const end = await shop.sandbox.run(subject.bundle, { ...options, scope: shop.scope });
  if (end.status === 'failed') return { ...seen, error: end.error };
  const value = decodeValue(end.value);
  const checked = await subject.output?.check(value);
  if (checked && !checked.ok) {
    const message = `The result does not fit the output schema: ${checked.problem}`;
    return { ...seen, value, error: { code: 'invalid_output', message } };
  }
  return { ...seen, value };
}

function includes(args: JsonObject, part: JsonObject = {}): boolean {
  return Object.entries(part).every(([key, value]) => !differenceOf(value, args[key]));
}

function wantsBytes(tool: Tool, args: JsonObject): boolean {
  return tool.kind === 'builtin' && args.as === 'bytes';
}

/** A mock is JSON, but a file may be read as bytes, and a cascade wraps what it returns. */
function asReturned(tool: Tool, args: JsonObject, result: Json): unknown {
  if (wantsBytes(tool, args)) {
    if (typeof result === 'string') return Buffer.from(result);
    if (isRecord(result) && typeof result.base64 === 'string') return Buffer.from(result.base64, 'base64');
  }
  if (tool.kind !== 'cascade' || (isRecord(result) && 'result' in result && 'confidence' in result)) return result;
  return served(result, { subject: tool.name, rung: tool.strategies[0]!, errors: [], now: Date.now() });
}

function stubOf(schema: JsonSchema = { type: 'object' }): Json {
  if (Array.isArray(schema.enum)) return schema.enum[0] as Json;
  if ('const' in schema) return schema.const as Json;
  if (schema.type === 'object') {
    const properties = Object.entries(isRecord(schema.properties) ? schema.properties : {});
    return Object.fromEntries(properties.map(([name, inner]) => [name, isRecord(inner) ? stubOf(inner) : null]));
  }
  const empty: JsonObject = { string: '', number: 0, integer: 0, boolean: false, array: [] };
  return empty[String(schema.type)] ?? null;
}
