/** One run of a draft on one input. Invariant: nothing here writes, asks a person or reaches the network. */
import { failed, type Outcome } from '../domain/call.ts';
import { served } from '../domain/cascade.ts';
import type { ErrorCode, Failure } from '../domain/errors.ts';
import { isRecord, type Json, type JsonObject, type JsonSchema } from '../domain/json.ts';
import { failureIn, tooDeep, type Example, type Mock } from '../domain/made-tool.ts';
import { decodeValue, encodeValue, type Wire } from '../domain/wire.ts';
import { runToEnd } from '../programs/driver.ts';
import type { CallRequest } from '../programs/instance.ts';
import type { Bundle, Compiled } from '../sandbox/types.ts';
import { checkArguments } from '../tools/arguments.ts';
import { toSchema, type Schema } from '../tools/schema/schema.ts';
import type { Tool } from '../tools/tool.ts';
import type { Built } from './build.ts';
import { differenceOf } from './compare.ts';
import type { Grants } from './grants.ts';
import type { Workshop } from './workshop.ts';

const CALLS_KEPT = 5;
/** A model may think up an input that no code could finish. */
const BLIND_CPU_MS = 5000;
const OUT_OF_BOUNDS: ErrorCode[] = ['limit_exceeded', 'timeout'];

interface Runnable {
  bundle: Bundle;
  input: Schema;
  output?: Schema;
  grants: Grants;
}

export type Testable = Built & Runnable;

export interface Conditions {
  mocks: Mock[];
  /** The case was made up by a model, so it gets no real reads. */
  blind?: boolean;
  /** The input is another caller's, so no configured tool may be given any of it. */
  foreign?: boolean;
  preferReal?: boolean;
  /** Made tools are run even where they are mocked or write, and the mocks answer their calls. */
  through?: boolean;
  /** How many made tools are around it, itself included. */
  depth?: number;
}

export interface Observed {
  value?: unknown;
  error?: Failure;
  /** It was given data that came from no spec. */
  sawRealData: boolean;
  /** Some of that came from a configured tool, and so may be this caller's. */
  sawSource?: boolean;
  /** The first few real reads. */
  reads: { tool: string; args: Wire; answer: Outcome<Wire> }[];
  /** The first real read that failed. */
  failedRead?: Failure;
  mocked: boolean;
  /** A write that had no mock, and got an empty result. */
  stubbed?: string;
  /** A read that had no mock and could not be made. */
  unanswered?: string;
  /** The calls that would have changed something. */
  writes: { tool: string; args: JsonObject }[];
  /** The made tools that really ran for it. */
  ran: Set<string>;
  /** The tools for which a mock or an empty result stood in. */
  pretended: Set<string>;
}

/** Gives the compiler's error when the program does not compile. */
export async function prepare(shop: Workshop, built: Built): Promise<Testable | Extract<Compiled, { error: Failure }>> {
  const compiled = await shop.sandbox.compile(built.program, shop.limits);
  if ('error' in compiled) return compiled;
  const { input, output } = built.manifest;
  return { ...built, ...compiled, input: toSchema(input, 'input'), output: output && toSchema(output, 'output') };
}

export function mocksOf({ mocks = [] }: Pick<Example, 'mocks'>): Mock[] {
  return Array.isArray(mocks) ? mocks : Object.entries(mocks).map(([tool, result]) => ({ tool, result }));
}

export function hitLimit({ error }: Observed): boolean {
  return error !== undefined && OUT_OF_BOUNDS.includes(error.code);
}

export async function runDraft(
  shop: Workshop,
  subject: Runnable,
  input: JsonObject,
  conditions: Conditions,
): Promise<Observed> {
  const { mocks, blind, foreign, preferReal, through, depth = 1 } = conditions;
  const seen: Observed = {
    sawRealData: false,
    reads: [],
    mocked: false,
    writes: [],
    ran: new Set(),
    pretended: new Set(),
  };
  const { changing, made } = subject.grants;

  async function readForReal(tool: Tool, args: Wire): Promise<Outcome<Wire> | undefined> {
    if (blind || changing.has(tool.name) || tool.network) return undefined;
    const isMade = made.has(tool.name);
    const answer = isMade ? await runMade(tool.name, args) : foreign ? undefined : await shop.read(tool, args);
    if (!answer) return undefined;
    seen.sawRealData = true;
    seen.sawSource ||= !isMade;
    if (seen.reads.length < CALLS_KEPT) seen.reads.push({ tool: tool.name, args, answer });
    if ('error' in answer && !isMade) seen.failedRead ??= answer.error;
    return answer;
  }

  /** Under the same rules as the draft, in the versions that it was granted, and counting as no use of that tool. */
  async function runMade(name: string, args: Wire): Promise<Outcome<Wire> | undefined> {
    const { tool, grants } = made.get(name)!;
    const { nesting } = shop.limits;
    if (depth >= nesting) return { status: 'failed', error: tooDeep(name, nesting) };
    const compiled = await shop.sandbox.compile(tool.code, shop.limits);
    if ('error' in compiled) return { status: 'failed', error: compiled.error };
    const inner = await runDraft(
      shop,
      { ...compiled, input: tool.input, output: tool.output, grants },
      (decodeValue(args) ?? {}) as JsonObject,
      { ...conditions, mocks: through ? mocks : [], depth: depth + 1 },
    );
    if (inner.unanswered) return undefined;
    seen.ran.add(name);
    seen.sawSource ||= inner.sawSource;
    seen.failedRead ??= inner.failedRead;
    for (const write of inner.writes) seen.writes.push(write);
    return inner.error
      ? { status: 'failed', error: failureIn(name, inner.error) }
      : { status: 'done', value: encodeValue(inner.value) };
  }

  function readMock(tool: Tool, args: JsonObject): Outcome<Wire> | undefined {
    const mock = mocks.find((each) => each.tool === tool.name && includes(args, each.args));
    // No model can make up a binary file, and a draft is right to choke on its attempt.
    if (!mock || (blind && wantsBytes(tool, args))) return undefined;
    seen.mocked = true;
    seen.pretended.add(tool.name);
    if (mock.error !== undefined) return failed('tool_failed', mock.error);
    return { status: 'done', value: encodeValue(asReturned(tool, args, mock.result ?? null)) };
  }

  async function answer({ tool: name, args: wire }: CallRequest): Promise<Outcome<Wire>> {
    const tool = subject.grants.tools.get(name);
    if (!tool) return failed('not_allowed', `${name} is not among the tools in "uses".`);
    const args = (decodeValue(wire) ?? {}) as JsonObject;
    const checked = await checkArguments(tool, wire);
    if (!checked.ok) return failed('invalid_input', `The arguments of ${name} are not valid: ${checked.problem}`);
    const outcome = through && made.has(name) ? await runMade(name, wire) : await answerOf(tool, wire, args);
    if (outcome) return outcome;
    seen.unanswered ??= name;
    return failed('unavailable', `${name} is not called under test, and has no mock.`);
  }

  async function answerOf(tool: Tool, wire: Wire, args: JsonObject): Promise<Outcome<Wire> | undefined> {
    const { name } = tool;
    if (changing.has(name)) seen.writes.push({ tool: name, args });
    const answer = preferReal
      ? ((await readForReal(tool, wire)) ?? readMock(tool, args))
      : (readMock(tool, args) ?? (await readForReal(tool, wire)));
    if (answer || !changing.has(name)) return answer;
    seen.stubbed ??= name;
    seen.pretended.add(name);
    return { status: 'done', value: encodeValue(asReturned(tool, args, stubOf(tool.output?.json))) };
  }

  const fits = await subject.input.check(input);
  if (!fits.ok)
    return { ...seen, error: { code: 'invalid_input', message: `The input is not valid: ${fits.problem}` } };
  const limits = blind ? { ...shop.limits, cpu: Math.min(shop.limits.cpu, BLIND_CPU_MS) } : shop.limits;
  const options = { input: encodeValue(input), limits, answer, sleeps: 'skip' as const, signal: shop.signal };
  const end = await runToEnd(shop.sandbox, subject.bundle, { ...options, scope: shop.scope, depth });
  if (end.status === 'failed') return { ...seen, error: end.error };
  const value = decodeValue(end.value);
  if (end.unfinished) return { ...seen, value, error: { code: 'program_error', message: end.unfinished } };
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
  return served(result, { subject: tool.name, strategy: tool.strategies[0]!, errors: [], now: Date.now() });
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
