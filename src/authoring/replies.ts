/** Reads what a model wrote: a draft, or blind cases. */
import { ToolwrightError } from '../domain/errors.ts';
import { isRecord, type JsonSchema } from '../domain/json.ts';
import type { Example, ToolBody } from '../domain/made-tool.ts';
import { digest } from '../store/hash.ts';
import { describeIssues } from '../tools/schema/schema.ts';
import { bodyOf, design, example, jsonIn, withoutBlanks } from './request.ts';

/** Throws `invalid_input` when its JSON is neither steps nor a template. */
export function readDraft(reply: string): { body: ToolBody; input?: JsonSchema } {
  const blocks = blocksOf(reply);
  const declared = blocks.map(({ text }) => jsonIn(text)).filter(isRecord);
  const parsed = design.safeParse(withoutBlanks(Object.assign({}, ...declared)));
  // Beside the module there may be a block that shows how to call it, or what it returns.
  const sources = blocks.filter(({ language, text }) => language !== 'json' && jsonIn(text) === undefined);
  const code = (sources.findLast(({ text }) => /^export default\b/m.test(text)) ?? sources[0])?.text;
  const input = parsed.data?.input;
  if (code !== undefined) return { body: { code }, input };
  const body = parsed.success ? bodyOf(parsed.data) : undefined;
  if (body) return { body, input };
  const problem = parsed.success ? 'it holds no code, steps or template' : describeIssues(parsed.error.issues);
  throw new ToolwrightError('invalid_input', `The answer is not a tool: ${problem}.`);
}

/** Keeps those that are well formed and new. One that repeats an example shows nothing, or contradicts the caller. */
export function readCases(reply: string, examples: Example[], amount: number): Example[] {
  const value = blocksOf(reply)
    .map(({ text }) => jsonIn(text))
    .find((parsed) => parsed !== undefined);
  const listed = isRecord(value) ? value.cases : value;
  const seen = new Set(examples.map(keyOf));
  return (Array.isArray(listed) ? listed : [])
    .flatMap((each) => example.safeParse(each).data ?? [])
    .filter((each) => !seen.has(keyOf(each)) && seen.add(keyOf(each)))
    .slice(0, amount);
}

/** Two examples with the same key put the same question. */
export function keyOf({ input, mocks = [] }: Example): string {
  return digest(input, Object.keys(mocks).length > 0 ? mocks : null);
}

/** The fenced blocks, of which the last may be left open, or else the whole reply. */
function blocksOf(reply: string): { language: string; text: string }[] {
  const fenced = [...reply.matchAll(/^ {0,3}(`{3,})(\w*)[^\n`]*\n([^]*?)(?:^ {0,3}\1\s*$|$(?![^]))/gm)];
  if (fenced.length === 0) return [{ language: '', text: reply }];
  return fenced.map(([, , language = '', text = '']) => ({ language: language.toLowerCase(), text }));
}
