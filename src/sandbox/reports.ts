import { z } from 'zod';
import type { ErrorCode, Failure } from '../domain/errors.ts';
import { DEFAULT_LIMITS, KB, MB, type Limits } from '../domain/limits.ts';
import { clip, count } from '../domain/text.ts';
import { decodeValue, sizeOf, type Wire } from '../domain/wire.ts';
import { tooMuchMemory } from './exceeded.ts';
import { type Locate, locator, type Position, type PositionMap } from './positions.ts';
import { type Attachment, type PackedWire, PROGRAM_FILE, unpackWire } from './protocol.ts';
import type { Delivery, GuestRequest, Step } from './types.ts';

const MAX_NAME_CHARS = 200;
/** How much of the tools' names a note of unfinished work shows. */
const TOOLS_NAMED = 5;
const MAX_TOOL_CHARS = 64;
/** How the engine says that a buffer would pass the memory limit. */
const BUFFER_REFUSED = 'Array buffer allocation failed';
const FRAME = new RegExp(`^\\s+at (?:.*\\()?${PROGRAM_FILE}:(\\d+):(\\d+)`, 'gm');

const pathSchema = z.array(z.union([z.string(), z.int()]));
const wireSchema = z.object({
  json: z.union([z.string(), z.int()]),
  binaries: z.array(z.object({ path: pathSchema, data: z.int() })).optional(),
  lossy: z.array(pathSchema).optional(),
});
const failureSchema = z.object({
  code: z.string(),
  message: z.string().max(4000),
  details: z.unknown().optional(),
  limit: z.enum(Object.keys(DEFAULT_LIMITS)).optional(),
  madeTool: z.string().max(MAX_NAME_CHARS).optional(),
  stack: z.string().max(8000).optional(),
});
const reportSchema = z.compile(
  z.object({
    requests: z.array(
      z.discriminatedUnion('kind', [
        z.object({
          kind: z.literal('call'),
          id: z.int(),
          tool: z.string(),
          args: wireSchema,
          from: z.tuple([z.int(), z.int()]).optional(),
        }),
        z.object({ kind: z.literal('timer'), id: z.int(), at: z.number().min(-8.64e15).max(8.64e15) }),
        z.object({ kind: z.literal('clear-timer'), id: z.int() }),
      ]),
    ),
    logs: z.array(z.string()),
    end: z.union([z.object({ value: wireSchema }), z.object({ error: failureSchema })]).optional(),
    unhandled: z.array(failureSchema).max(10).optional(),
    left: z
      .object({ unawaited: z.array(z.int()), stranded: z.array(z.int()), givenUp: z.array(z.int()), more: z.boolean() })
      .optional(),
  }),
);

/**
 * Reads one program's reports. A program shares its isolate with the runtime that writes them, so every rule that
 * the runtime keeps is checked again here, and `read` throws if one is broken.
 */
export class ReportReader {
  /** The tools that the program calls from one line only. */
  readonly placed: ReadonlyMap<string, number>;
  readonly #limits: Limits;
  readonly #positions: PositionMap | undefined;
  /** The tool of each call that is unanswered. */
  readonly #calls = new Map<number, string>();
  readonly #timers = new Set<number>();
  /** A program can end only with these codes, or with one that it was given. */
  readonly #codes = new Set<string>(['program_error', 'limit_exceeded', 'invalid_input']);
  #locate: Locate | undefined;
  #lastId = 0;
  #logged = 0;

  constructor(limits: Limits, positions: string | undefined) {
    this.#limits = limits;
    this.#positions = positions ? (JSON.parse(positions) as PositionMap) : undefined;
    this.placed = new Map(this.#positions?.calls);
  }

  allow(code: ErrorCode): void {
    this.#codes.add(code);
  }

  read([text, ...attachments]: Attachment[]): Step {
    const { requests, logs, end, unhandled = [], left } = reportSchema.parse(JSON.parse(String(text)));
    for (const line of logs) this.#logged += line.length + 1;
    check(this.#logged <= this.#limits.logKb * KB);
    const step: Step = { requests: requests.map((request) => this.#request(request, attachments)), logs };
    if (!end) return step;

    const rejections = unhandled.map((failure) => this.#failure(failure));
    for (const { message, line } of rejections) {
      logs.push(`Unhandled rejection${line ? ` at line ${line}` : ''} (is an await missing?): ${message}`);
    }
    if ('error' in end) return { ...step, end: { status: 'failed', error: this.#failure(end.error) } };
    const value = this.#wire(end.value, attachments);
    const unfinished = describeUnfinished({
      unawaited: this.#toolsOf(left?.unawaited),
      stranded: this.#toolsOf(left?.stranded),
      more: left?.more ?? false,
      rejection: rejections[0],
    });
    const givenUp = left?.givenUp.length ? { givenUp: left.givenUp } : undefined;
    return { ...step, end: { status: 'returned', value, ...(unfinished && { unfinished }), ...givenUp } };
  }

  /** Takes what a step delivered, once its report is read, and tells whether any request is still unanswered. */
  waitsAfter(deliveries: Delivery[]): boolean {
    for (const { id } of deliveries) if (!this.#calls.delete(id)) this.#timers.delete(id);
    return this.#calls.size + this.#timers.size > 0;
  }

  /** The innermost frame of a stack trace that lies in the program's own source. */
  positionIn(stack = ''): Position | undefined {
    for (const [, line, column] of stack.matchAll(FRAME)) {
      const position = this.#inSource(Number(line), Number(column));
      if (position) return position;
    }
    return undefined;
  }

  #inSource(line: number, column: number): Position | undefined {
    if (!this.#positions) return undefined;
    this.#locate ??= locator(this.#positions);
    return this.#locate({ line, column: column - 1 });
  }

  /** Each id must be that of an unanswered call, and counts once. */
  #toolsOf(ids: number[] = []): string[] {
    return ids.map((id) => {
      const tool = this.#calls.get(id);
      check(this.#calls.delete(id));
      return tool!;
    });
  }

  #request(request: z.infer<typeof reportSchema>['requests'][number], attachments: Attachment[]): GuestRequest {
    if (request.kind === 'clear-timer') {
      check(this.#timers.delete(request.id));
      return request;
    }
    check(request.id === ++this.#lastId && request.id <= this.#limits.calls);
    if (request.kind === 'call') {
      const tool = clip(request.tool, MAX_NAME_CHARS);
      this.#calls.set(request.id, tool);
      const line = request.from ? this.#inSource(...request.from)?.line : this.placed.get(tool);
      return { kind: 'call', id: request.id, tool, args: this.#wire(request.args, attachments), line };
    }
    this.#timers.add(request.id);
    return request;
  }

  #wire(packed: PackedWire, attachments: Attachment[]): Wire {
    const wire = unpackWire(packed, attachments);
    check(sizeOf(wire) <= this.#limits.resultMb * MB);
    // Each attachment serves once, or a small report could stand for any amount of data.
    for (const index of [packed.json, ...(packed.binaries ?? []).map(({ data }) => data)]) {
      if (typeof index === 'number') check(index in attachments && Reflect.deleteProperty(attachments, index));
    }
    decodeValue(wire);
    return wire;
  }

  #failure({ stack, ...failure }: z.infer<typeof failureSchema>): Failure {
    const { code, message } = failure;
    check(this.#codes.has(code));
    if (code === 'program_error' && message.endsWith(BUFFER_REFUSED)) {
      return { ...tooMuchMemory(this.#limits.memoryMb), ...this.positionIn(stack) };
    }
    return { ...failure, ...this.positionIn(stack) } as Failure;
  }
}

function check(holds: boolean): void {
  if (!holds) throw new Error('The report breaks a rule of the runtime.');
}

/** What a program left when it returned. Each call is given by the name of its tool. */
interface Unfinished {
  unawaited: string[];
  /** The calls of a `Promise.all` that had rejected. */
  stranded: string[];
  /** A timer or a promise was yet to make calls. */
  more: boolean;
  /** Where the first rejection that nothing handled arose. */
  rejection?: { line?: number };
}

/** At most two sentences, of bounded length. */
function describeUnfinished({ unawaited, stranded, more, rejection }: Unfinished): string | undefined {
  const faults = [
    unawaited.length > 0 && `${count(unawaited.length, 'call')} unfinished (${byTool(unawaited)})`,
    more && 'a timer or promise that had yet to make its calls',
    rejection && `an error that nothing handled${rejection.line ? ` (line ${rejection.line})` : ''}`,
  ].filter((fault) => typeof fault === 'string');
  const sentences = [
    faults.length > 0 && `The program ended with ${faults.join(' and ')}: an await is missing.`,
    stranded.length > 0 &&
      `A Promise.all rejected and left ${count(stranded.length, 'call')} unfinished (${byTool(stranded)}): Promise.allSettled waits for all.`,
  ];
  return sentences.filter(Boolean).join(' ') || undefined;
}

function byTool(tools: string[]): string {
  const counts = Map.groupBy(tools, (tool) => tool);
  const named = [...counts]
    .slice(0, TOOLS_NAMED)
    .map(([tool, calls]) => `${calls.length} of ${clip(tool, MAX_TOOL_CHARS).replaceAll(/[^\w.…-]/g, '?')}`);
  if (counts.size > TOOLS_NAMED) named.push(`and those of ${count(counts.size - TOOLS_NAMED, 'other tool')}`);
  return named.join(', ');
}
