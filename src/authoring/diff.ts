import { structuredPatch } from 'diff';
import { isRecord } from '../domain/json.ts';
import { describePins, type Pins, type ToolRecord } from '../domain/made-tool.ts';
import { formatPath } from '../domain/wire.ts';

const DIFF_TIMEOUT_MS = 2000;
const CONTEXT_LINES = 4;

type Version = ToolRecord & { calls: Pins };

/** Every way in which a version differs from the one that it replaces, as one unified diff. */
export function diffOf(version: number, before: Version, after: Version, title = 'new version'): string {
  const lines = [
    ...changed('what it is', factsOf(before), factsOf(after)),
    ...changed('its examples', examplesOf(before), examplesOf(after)),
    ...codeHunks(codeOf(before), codeOf(after)),
  ];
  return [`--- version ${version}`, `+++ ${title}`, ...lines, ''].join('\n');
}

/** Each line stands alone, so it needs no context, and the order of keys does not matter. */
function changed(title: string, before: string[], after: string[]): string[] {
  const [old, next] = [new Set(before), new Set(after)];
  const lines = [
    ...before.filter((line) => !next.has(line)).map((line) => `-${line}`),
    ...after.filter((line) => !old.has(line)).map((line) => `+${line}`),
  ];
  return lines.length > 0 ? [`@@ ${title} @@`, ...lines] : [];
}

function factsOf({ manifest, route, effect, network, confidence, calls }: Version): string[] {
  const { description, input, output } = manifest;
  const template = 'template' in manifest ? manifest.template : undefined;
  const facts = { description, input, output, route, template, effect, network, confidence };
  return [...leavesOf(facts, []), ...describePins(calls).map((pin) => `calls: ${pin}`)];
}

/** One line for each value, with its whole path: `input.properties.amount.maximum: 100`. */
function leavesOf(value: unknown, path: string[]): string[] {
  if (value === undefined) return [];
  const entries = isRecord(value) ? Object.entries(value) : [];
  if (entries.length === 0) return [`${formatPath(path)}: ${JSON.stringify(value)}`];
  return entries.flatMap(([key, inner]) => leavesOf(inner, [...path, key]));
}

function examplesOf({ manifest }: Version): string[] {
  return manifest.examples.map((example) => JSON.stringify(example));
}

/** The grants are part of it: the same code with one more tool in `uses` is a different thing to approve. */
function codeOf({ manifest, program }: Version): string {
  return `// uses: ${manifest.uses.join(', ') || 'no tools'}\n${program.trimEnd()}\n`;
}

function codeHunks(before: string, after: string): string[] {
  const options = { context: CONTEXT_LINES, timeout: DIFF_TIMEOUT_MS };
  const patch = structuredPatch('', '', before, after, undefined, undefined, options);
  const marked = (mark: string, text: string): string[] =>
    text
      .trimEnd()
      .split('\n')
      .map((line) => mark + line);
  if (!patch) return ['@@ all of its code @@', ...marked('-', before), ...marked('+', after)];
  return patch.hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`,
    ...lines,
  ]);
}
