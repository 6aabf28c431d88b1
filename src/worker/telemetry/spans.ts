/**
 * A run's timeline as one trace. Every id follows from the run and an event or a path, so workers need share nothing,
 * and a replay, which records no event, makes no span.
 *
 * An event makes its own spans at once. The spans that enclose them, one for each path, are made from the whole
 * timeline when the run ends: only then is it known where each began and ended, whichever workers took part.
 * Arguments, results, prompts, replies and `context` are never in a span.
 */
import { hash } from 'node:crypto';
import type { Failure } from '../../domain/errors.ts';
import type { RunEvent } from '../../domain/events.ts';
import type { RunRecord } from '../../store/runs.ts';
import { describe, type Description, type Providers } from './describe.ts';

export interface Span extends Description {
  id: string;
  parent?: string;
}

/** The path of a run's own program, call or creation. An agent's turns count from 1. */
const ROOT = '0';

/** The paths above the calls that settle a job's open writes, and those that undo it. */
const STAGES = new Map([
  ['open', 'settle open writes'],
  ['undo', 'undo writes'],
]);

export function traceIdOf({ execution }: RunRecord): string {
  return hash('sha256', execution).slice(0, 32);
}

export function spansOf(event: RunEvent, run: RunRecord, providers: Providers): Span[] {
  const parent = spanId(run, pathOf(event));
  return describe(event, providers).map((span, index) => ({
    ...span,
    id: spanId(run, `#${event.id}.${index}`),
    parent,
  }));
}

/** `timeline` ends with the run's end. After a reset it has an earlier end too, whose spans are not made again. */
export function enclosingSpans(timeline: RunEvent[], run: RunRecord): Span[] {
  const places = new Map<string, Span>();
  function place(path: string): Span {
    let span = places.get(path);
    if (!span) {
      const parent = path === ROOT ? undefined : place(parentOf(path)).id;
      const name = /^\d+$/.test(path) ? 'turn' : (STAGES.get(path) ?? 'call');
      span = { id: spanId(run, path), parent, name, start: Infinity, end: 0, attributes: { 'toolwright.path': path } };
      places.set(path, span);
    }
    return span;
  }

  const root = Object.assign(place(ROOT), { name: `run ${run.kind}`, start: run.startedAt });
  let sent = new Set<string>();
  for (const event of timeline) {
    const path = pathOf(event);
    const at = Date.parse(event.at);
    const start = Math.min(at, ...describe(event, new Map()).map((span) => span.start));
    for (let outer = path; ; outer = parentOf(outer)) {
      const span = place(outer);
      [span.start, span.end] = [Math.min(span.start, start), Math.max(span.end, at)];
      if (outer === ROOT) break;
    }
    if (path !== ROOT) label(place(path), event);
    if (event.type !== 'run.finished') continue;
    finish(root, event, run);
    if (event !== timeline.at(-1)) sent = new Set(places.keys());
  }

  const unsent = [...places].filter(([path]) => !sent.has(path)).map(([, span]) => span);
  if (!sent.has(ROOT)) return unsent;
  const id = spanId(run, `#${timeline.at(-1)!.id}`);
  return [...unsent, { ...root, id, parent: root.id, name: 'finish after reset', start: root.end }];
}

/** The last event at a path says how it ended. */
function label(span: Span, event: RunEvent): void {
  const failure = (code: Failure['code'], message: string): Failure => ({ code, message });
  switch (event.type) {
    case 'program.started':
    case 'program.finished':
      span.name = event.tool === undefined ? 'program' : `call ${event.tool}`;
      span.error = event.type === 'program.finished' ? event.error : undefined;
      break;
    case 'tool.step':
      span.name = `create_tool ${event.tool}`;
      span.error = event.ok ? undefined : failure('tool_failed', event.detail);
      break;
    case 'call.finished':
      Object.assign(span, { name: `call ${event.tool}`, error: event.error });
      Object.assign(span.attributes, { 'toolwright.status': event.status, 'toolwright.confidence': event.confidence });
      break;
    case 'cascade.fell':
      if (span.name === 'call' && event.tool !== 'model') span.name = `call ${event.tool}`;
      span.error = failure(event.tool === 'model' ? 'model_failed' : 'tool_failed', event.message);
      break;
    case 'model.replied':
      span.error = undefined;
      break;
    case 'approval.settled':
      if (event.kind === 'register' && event.status !== 'approved') {
        span.error = failure('denied', `The review ended as ${event.status}.`);
      }
      break;
    default:
  }
}

function finish(root: Span, end: Extract<RunEvent, { type: 'run.finished' }>, { kind, title }: RunRecord): void {
  root.error = end.error;
  root.attributes = {
    'toolwright.run.kind': kind,
    'toolwright.status': end.status,
    'toolwright.confidence': end.confidence,
    'toolwright.reason': end.reason,
    ...(kind === 'agent' && { 'gen_ai.operation.name': 'invoke_agent', 'gen_ai.agent.name': 'toolwright' }),
  };
  // The title of an agent or a program is its content.
  const names = { agent: 'invoke_agent toolwright', program: 'program', undo: 'undo', call: `call ${title}` };
  root.name = kind === 'createTool' ? `create_tool ${title}` : names[kind];
}

function pathOf(event: RunEvent): string {
  if (event.type === 'notice') return event.attempt?.path ?? ROOT;
  return 'path' in event ? event.path : ROOT;
}

function parentOf(path: string): string {
  return /^(.*)[./]/.exec(path)?.[1] ?? ROOT;
}

function spanId({ execution }: RunRecord, name: string): string {
  return hash('sha256', `${execution}:${name}`).slice(0, 16);
}
