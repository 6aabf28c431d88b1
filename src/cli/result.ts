import type { Run } from '../client.ts';
import type { RunResult } from '../domain/run.ts';
import type { WriteReport } from '../domain/write-report.ts';
import { clip, count } from '../domain/text.ts';
import { indent, note, oneLine, type Line } from './output.ts';
import { routeOf } from './routes.ts';
import { saveFiles, type OutFlags } from './save-files.ts';
import type { Session } from './session.ts';

const MAX_ARGUMENT_CHARS = 160;

/** Prints the answer on stdout and all that qualifies it on stderr. Resolves to the exit code. */
export async function reportResult(session: Session, run: Run, result: RunResult, flags: OutFlags): Promise<number> {
  if (result.logs.length > 0) note(indent(result.logs.join('\n'), '│ '), 'dim');
  session.answer(result, answerOf(result));
  const { session: own } = await routeOf(session, run);
  for (const { text, style } of remarksOn(own, result)) note(text, style);
  const isSaved = await saveFiles(session, run, result.files, flags);
  return result.status === 'completed' && isSaved ? 0 : 1;
}

/** Text as it is, and anything else as JSON. */
export function answerOf({ status, result }: RunResult): string {
  if (status !== 'completed' && result === null) return '';
  return typeof result === 'string' ? result : JSON.stringify(result, null, 2);
}

/** `session` prints the commands that settle its unknown writes. */
export function remarksOn(session: Session, { error, confidence, reason, writes, files, usage }: RunResult): Line[] {
  const where = error?.line === undefined ? '' : ` (line ${error.line})`;
  const tokens = usage.inputTokens + usage.outputTokens;
  const lines: (Line | false | undefined)[] = [
    error && { text: error.message + where, style: 'red' },
    confidence !== 'high' &&
      reason !== undefined &&
      reason !== error?.message && { text: `Confidence: ${confidence}. ${oneLine(reason)}`, style: 'yellow' },
    writes.length > 0 && { text: 'Writes:' },
    ...writes.flatMap((write) => [describeWrite(write), ...howToSettle(session, write)]),
    files.length > 0 && { text: 'Files:' },
    ...files.map(({ path, bytes }) => ({ text: `  ${oneLine(path)} (${count(bytes, 'byte')})` })),
    tokens > 0 && { text: `${count(usage.turns, 'turn')}, ${count(tokens, 'token')}`, style: 'dim' },
  ];
  return lines.filter((line) => typeof line === 'object');
}

function describeWrite({ tool, args, status, approvedBy, reused, conflict }: WriteReport): Line {
  const remarks = [
    status,
    approvedBy && `approved by ${approvedBy}`,
    reused && 'by an earlier call with the same key',
    conflict && 'in conflict: an attempt outlived "not happened", so check whether it was made twice',
  ].filter(Boolean);
  const text = oneLine(`${tool} ${clip(JSON.stringify(args), MAX_ARGUMENT_CHARS)}: ${remarks.join(', ')}`);
  return { text: `  ${text}`, style: status === 'unknown' || conflict ? 'red' : undefined };
}

function howToSettle(session: Session, { key, status }: WriteReport): Line[] {
  if (status !== 'unknown') return [];
  const commands = ['happened', 'not-happened'].map((outcome) => session.command('settle', key, outcome));
  return ['Find out what became of it, and say so with:', ...commands].map((text) => ({ text: `    ${text}` }));
}
