import { parse, type ParseResult, type ParserOptions } from '@babel/parser';
import { type Failure, messageOf } from '../domain/errors.ts';
import { clip } from '../domain/text.ts';
import { withinTime } from './time-limit.ts';

/** `text` is the source with all that is not code blanked, so every position in it is the author's own. */
type Parsed = { text: string; file: ParseResult } | { error: Failure };

export type Statement = ParseResult['program']['body'][number];
export type Expression = Extract<Statement, { type: 'ExpressionStatement' }>['expression'];

const FENCED_BLOCK = /^[ \t]*(`{3,})[ \t]*(\w*)[^`\r\n]*\r?\n([^]*?)(?:\1`*[ \t]*$|(?![^]))/dgm;
const OPENS_A_LINE = /(^|; ?)\{/gm;
const CODE_LABEL = /^(|[cm]?[jt]sx?|javascript|typescript|node)$/i;

const LONG_NUMBER = /\d[\d_]{15}|0x[\da-f_]{14}/i;
/** Written with an exponent, or a few digits and then zeros: a size, and no id. */
const APPROXIMATE = /^[\d.]+e|^\d{1,6}0+$/i;

/** Nested generics and arrows can make a TypeScript parser backtrack for ever, and this one runs in the worker. */
const PARSE_TIMEOUT_MS = 5000;
const OPTIONS: ParserOptions = {
  sourceType: 'module',
  plugins: ['typescript'],
  allowReturnOutsideFunction: true,
  attachComment: false,
};
const TOO_DEEP: Failure = { code: 'program_error', message: 'The program is nested too deeply to parse. Flatten it.' };

/** Parses a program as a model or a person wrote it: TypeScript or JavaScript, bare or in a Markdown fence. */
export function parseSource(source: string): Parsed {
  const whole = source.replace(/^\uFEFF/, '').replace(/^#!.*/, blank);
  const blocks = [...whole.matchAll(FENCED_BLOCK)];
  const asIs = parseText(whole);
  const [first] = blocks;
  if (!first || isInComment(asIs, first.index)) return asIs;

  const code = blocks.filter((block) => CODE_LABEL.test(block[2] ?? ''));
  const range = code[0]?.indices?.[3];
  if (!range || code.length > 1) {
    const message = `The program has ${code.length} fenced blocks of JavaScript or TypeScript. Send exactly one.`;
    return { error: { code: 'program_error', message } };
  }
  return parseText(blank(whole.slice(0, range[0])) + whole.slice(...range));
}

/** Every node from `root` down, in no order. Those that are not expressions have the type of none. */
export function* nodesUnder(root: object): Generator<Expression> {
  const open: unknown[] = [root];
  while (open.length > 0) {
    const node = open.pop();
    if (typeof node !== 'object' || node === null) continue;
    if ('type' in node) yield node as Expression;
    for (const [key, child] of Object.entries(node)) if (key !== 'loc') open.push(child);
  }
}

function blank(text: string): string {
  return text.replace(/./g, ' ');
}

function isInComment(parsed: Parsed, offset: number): boolean {
  const comments = 'file' in parsed ? parsed.file.comments : undefined;
  return comments?.some(({ start = 0, end = 0 }) => start < offset && offset < end) ?? false;
}

/** JavaScript takes `{ total: 7, rows: 2 }` on a last line for a block, and finds it wrong. */
function parseText(text: string): Parsed {
  const parsed = parseAsIs(text);
  const opening = 'error' in parsed && parsed.error.line ? [...text.matchAll(OPENS_A_LINE)].at(-1) : undefined;
  if (!opening) return parsed;
  const at = opening.index + opening[0].length - 1;
  if (/\b(if|for|while|else)\b[^;{}\n]*$/.test(text.slice(0, at).trimEnd().slice(-200))) return parsed;
  const enclosed = parseAsIs(`${text.slice(0, at)};(${text.slice(at).trimEnd().replace(/;$/, '')}\n)`);
  return 'error' in enclosed ? parsed : enclosed;
}

function parseAsIs(text: string): Parsed {
  try {
    const file = withinTime(PARSE_TIMEOUT_MS, () => parse(text, OPTIONS));
    return file ? { text, file } : { error: TOO_DEEP };
  } catch (error) {
    const { loc } = error as { loc?: { line: number; column: number } };
    if (!loc) return { error: TOO_DEEP };
    const message = `SyntaxError: ${messageOf(error).replace(/ \(\d+:\d+\)$/, '')}`;
    return { error: { code: 'program_error', message, line: loc.line, column: loc.column + 1 } };
  }
}

/** JavaScript reads `2512292042121000001` as another number, and says nothing. */
export function roundedLiteralIn(text: string, { program }: ParseResult): Failure | undefined {
  if (!LONG_NUMBER.test(text)) return undefined;
  for (const node of nodesUnder(program)) {
    if (node.type !== 'NumericLiteral' || node.value <= Number.MAX_SAFE_INTEGER) continue;
    const digits = text.slice(node.start!, node.end!).replaceAll('_', '');
    if (APPROXIMATE.test(digits) || isExact(digits, node.value)) continue;
    const shown = clip(digits, 50);
    const message = `A number cannot keep every digit of ${shown}. Write it as a string, "${shown}", or as a bigint.`;
    return { code: 'program_error', message, line: node.loc!.start.line, column: node.loc!.start.column + 1 };
  }
  return undefined;
}

function isExact(digits: string, value: number): boolean {
  const whole = digits.replace(/\.0*$/, '');
  return Number.isFinite(value) && !whole.includes('.') && BigInt(whole) === BigInt(value);
}
