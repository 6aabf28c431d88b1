import { LINE_BREAK } from '../domain/text.ts';

const MENTION = /\btools\b(?:\.(\w+)\()?/g;

/**
 * The line of each tool that a program can call from only one line. The guest reads any other call's line from a stack
 * trace, which adds a tenth to the time of a loop of reads. So this need only be sure, and gives nothing once `tools`
 * is mentioned in any other way than to call a tool by its name.
 */
export function soleCallLines(source: string): [tool: string, line: number][] {
  const mentions = source
    .split(LINE_BREAK)
    .flatMap((text, index) => Array.from(text.matchAll(MENTION), ([, tool]) => ({ tool, line: index + 1 })));
  if (mentions.some(({ tool }) => tool === undefined)) return [];
  return [...Map.groupBy(mentions, ({ tool }) => tool!)]
    .filter(([, all]) => all[0]!.line === all.at(-1)!.line)
    .map(([tool, all]) => [tool, all[0]!.line]);
}
