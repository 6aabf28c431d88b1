import { clip, count } from '../domain/text.ts';

const TOOLS_NAMED = 5;
const MAX_TOOL_CHARS = 64;

/** What a program left when it returned. Each call is given by the name of its tool. */
export interface Unfinished {
  unawaited: string[];
  /** The calls of a `Promise.all` that had rejected. */
  stranded: string[];
  /** A timer or a promise was yet to make calls. */
  more: boolean;
  /** Where the first rejection that nothing handled arose. */
  rejection?: { line?: number };
}

/** At most two sentences, of bounded length. */
export function describeUnfinished({ unawaited, stranded, more, rejection }: Unfinished): string | undefined {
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
  const counts = new Map<string, number>();
  for (const tool of tools) counts.set(tool, (counts.get(tool) ?? 0) + 1);
  const named = [...counts]
    .slice(0, TOOLS_NAMED)
    .map(([tool, calls]) => `${calls} of ${clip(tool, MAX_TOOL_CHARS).replaceAll(/[^\w.…-]/g, '?')}`);
  if (counts.size > TOOLS_NAMED) named.push(`and those of ${count(counts.size - TOOLS_NAMED, 'other tool')}`);
  return named.join(', ');
}
