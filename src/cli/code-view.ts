/** A run's code for a person: the conversation, and each program with its writes under the lines that made them. */
import { RUN_CODE } from '../domain/agent.ts';
import type { ConversationEntry, RanProgram, RecordedWrite, RunCode } from '../domain/record.ts';
import { count, LINE_BREAK } from '../domain/text.ts';
import { oneLine, quoted, section } from './output.ts';

export function describeCode({ programs, writes, conversation = [], input }: RunCode): string {
  const toShow = { programs: new Set(programs), writes: new Set(writes) };
  /** What came of the call at `path`, or with none, all that is left. */
  function take(path?: string): string[] {
    const isWithin = (each: { path: string }): boolean => path === undefined || `${each.path}/`.startsWith(`${path}/`);
    const own = [...toShow.writes].filter((each) => isWithin(each) && toShow.writes.delete(each));
    const ran = [...toShow.programs].filter((each) => isWithin(each) && toShow.programs.delete(each));
    // A made tool that a loop called is printed once.
    const alike = Map.groupBy(ran, ({ tool, source, path: place }) => `${tool ?? place} ${source}`);
    return [
      ...[...alike.values()].map(describeProgram),
      ...(own.length > 0 ? [section('Writes', own.map(describeWrite).join('\n'))] : []),
    ];
  }

  const given = JSON.stringify(input ?? {}, null, 2);
  return [
    ...(given === '{}' ? [] : [section('Input', quoted(given))]),
    ...conversation.flatMap((entry) => describeEntry(entry, programs, take)),
    ...take(),
  ].join('\n\n');
}

function describeEntry(entry: ConversationEntry, programs: RanProgram[], take: (path: string) => string[]): string[] {
  if (entry.role === 'user') return [section('Said to the model', quoted(entry.text))];
  if (entry.role === 'tool') {
    return entry.replies.map(({ name, text, isError }) =>
      section(`${oneLine(name)} ${isError ? 'failed' : 'gave'}`, quoted(text)),
    );
  }
  const calls = entry.calls.flatMap(({ name, args, path }) => {
    const code = name === RUN_CODE && typeof args.code === 'string' ? args.code : undefined;
    const hasRun = code !== undefined && programs.some((each) => each.path === path);
    const asked = section(`The model calls ${oneLine(name)}`, quoted(code ?? JSON.stringify(args)));
    return [...(hasRun ? [] : [asked]), ...(path === undefined ? [] : take(path))];
  });
  return entry.text === '' ? calls : [section('The model says', quoted(entry.text)), ...calls];
}

/** Each time that one source ran. */
function describeProgram(times: RanProgram[]): string {
  const { path, tool, source } = times[0]!;
  const lines = source.trimEnd().split(LINE_BREAK);
  const notes = Map.groupBy(
    times.flatMap(({ writes, error }) => [
      ...writes.map((write) => ({ line: write.line, text: describeWrite(write) })),
      ...(error ? [{ line: error.line, text: oneLine(`stopped with ${error.code}: ${error.message}`) }] : []),
    ]),
    ({ line }) => (line !== undefined && line <= lines.length ? line : undefined),
  );
  const width = String(lines.length).length;
  const under = (line?: number): string[] =>
    (notes.get(line) ?? []).map(({ text }) => `${' '.repeat(width)} ↳ ${text}`);
  const listing = lines.flatMap((text, at) => [
    `${String(at + 1).padStart(width)} │ ${text}`.trimEnd(),
    ...under(at + 1),
  ]);

  const callers = new Set(times.flatMap(({ calledAt }) => (calledAt ? [calledAt.line] : [])));
  const called = `called ${count(times.length, 'time')}${callers.size > 0 ? ` from line ${[...callers].join(', ')}` : ''}`;
  const versions = [...new Set(times.flatMap(({ version }) => version ?? []))];
  const unplaced = notes.has(undefined) ? ['At no known line:', ...under()] : [];
  return section(
    tool === undefined
      ? `Program ${path}`
      : `Made tool ${tool}${versions.length > 0 ? `, version ${versions.join(' and ')}` : ''}, ${called}`,
    [...listing, ...unplaced].join('\n'),
  );
}

function describeWrite(write: RecordedWrite): string {
  const { tool, args, approvers, cost, key } = write;
  const facts = [
    statusOf(write),
    approvers && `approved by ${approvers.join(' and ')}`,
    cost !== undefined && `cost ${cost}`,
    `key ${key}`,
  ];
  return oneLine(`${tool} ${JSON.stringify(args)}: ${facts.filter(Boolean).join(', ')}`);
}

/** With whatever qualifies it. */
export function statusOf({ status, reused, edited, conflict }: RecordedWrite): string {
  const marks = [reused && 'reused', edited && 'edited', conflict && 'in conflict'].filter(Boolean);
  return marks.length === 0 ? status : `${status} (${marks.join(', ')})`;
}
