// Rearranges every form of program into one: imports, then a default-exported async function.
// Each piece of the source starts a new line at its own column, so only line numbers need translating back.
import type { ParseResult } from '@babel/parser';
import { LINE_BREAK } from '../domain/text.ts';
import {
  callsOwnFunction,
  commonJsExportOf,
  exportsMain,
  hasUncalledMain,
  isFunction,
  isMainGuard,
  lastLineOf,
  valuesOf,
} from './last-line.ts';
import type { Statement } from './parse.ts';

type Node = Pick<Statement, 'start' | 'end' | 'loc'>;

/** Text that we add, or a stretch of the source. */
type Piece = string | Node;

export interface Layout {
  text: string;
  /** For each line of `text`, its line in the source, or 0 when we added it. */
  lines: number[];
  imports: { specifier: string; line: number; column: number }[];
}

const ENTRY = '$defaultExport';
/** The function's one argument. A script calls it on getting to its last line, with that line's value, to have the rest of its work awaited. */
const RAN_TO_END = '$ranToEnd';

export function layOut(source: string, file: ParseResult): Layout {
  const { program } = file;
  const imports = program.body.filter((statement) => statement.type === 'ImportDeclaration');
  const pieces = [...imports, `export default async function (${RAN_TO_END}) {`, ...bodyOf(file), '}'];
  return {
    ...join(source, pieces),
    imports: imports
      .filter(({ importKind }) => importKind !== 'type')
      .map(({ source: { value, loc } }) => ({
        specifier: value,
        line: loc?.start.line ?? 1,
        column: (loc?.start.column ?? 0) + 1,
      })),
  };
}

function bodyOf(file: ParseResult): Piece[] {
  const { body: whole } = file.program;
  const entry = whole.map(defaultExportOf).find((name) => name !== undefined);
  // Its guard stays false, or the function would run twice.
  if (entry) {
    return [...whole.flatMap(inFunction), `;return typeof ${entry} === 'function' ? ${entry}(input) : ${entry};`];
  }
  const body = whole.map((statement) => (isMainGuard(statement) ? statement.consequent : statement));
  const ending = `;${RAN_TO_END}();`;
  if (hasUncalledMain(file)) return [...body.flatMap(inFunction), `${ending}return main(input);`];
  // A string alone is parsed as a directive.
  const text = body.length === 0 && file.program.directives.findLast(({ value }) => value.value !== 'use strict');
  if (text) return ['return (', text.value, ');'];
  const last = lastLineOf(body);
  return [...body.flatMap((statement) => (statement === last ? returning(last, body) : inFunction(statement))), ending];
}

/** The last line, made to give the value that it ends on. */
function returning(last: Statement, body: Statement[]): Piece[] {
  // A program that ends in `async (input) => {…}` means that, and would otherwise do nothing.
  if (last.type === 'ExpressionStatement' && isFunction(last.expression))
    return [';return (', last.expression, ')(input);'];
  const values = valuesOf(last);
  if (values.length === 0) return inFunction(last);
  const pieces: Piece[] = [';'];
  let from = { at: last.start, position: last.loc!.start };
  const upTo = (at: Node['end'], position: typeof from.position): Node => ({
    start: from.at,
    end: at,
    loc: { ...last.loc!, start: from.position, end: position },
  });
  for (const { statement, value } of values) {
    // Only its own function is awaited. Any other promise may be one that the script has given up on.
    const [before, after] = callsOwnFunction(value, body)
      ? [`${RAN_TO_END}();`, 'return $value;']
      : ['', `${RAN_TO_END}($value);`];
    // Through a constant, because an error in `return x` is placed at the `return`, which is not in the source.
    pieces.push(upTo(statement.start, statement.loc!.start), `{${before}const $value = (`, value, `);${after}}`);
    from = { at: statement.end, position: statement.loc!.end };
  }
  return [...pieces, upTo(last.end, last.loc!.end)];
}

function defaultExportOf(statement: Statement): string | undefined {
  if (commonJsExportOf(statement)) return exportsMain(statement) ? undefined : ENTRY;
  if (statement.type === 'ExportDefaultDeclaration') {
    return statement.declaration.type === 'FunctionDeclaration' ? (statement.declaration.id?.name ?? ENTRY) : ENTRY;
  }
  if (statement.type !== 'ExportNamedDeclaration') return undefined;
  return statement.specifiers
    .filter((specifier) => specifier.type === 'ExportSpecifier')
    .find(({ exported }) => exported.type === 'Identifier' && exported.name === 'default')?.local.name;
}

/** A semicolon stands for what is taken out, so that its neighbours do not run together. */
function inFunction(statement: Statement): Piece[] {
  if (statement.type === 'ImportDeclaration' || exportsMain(statement)) return [';'];
  const assigned = commonJsExportOf(statement);
  if (assigned) return [`;const ${ENTRY} = (`, assigned, ');'];
  if (statement.type === 'ExportDefaultDeclaration') {
    const { declaration } = statement;
    return defaultExportOf(statement) === ENTRY ? [`;const ${ENTRY} = (`, declaration, ');'] : [';', declaration];
  }
  if (statement.type !== 'ExportNamedDeclaration' || statement.source) return [statement];
  return statement.declaration ? [';', statement.declaration] : [';'];
}

function join(source: string, pieces: Piece[]): Pick<Layout, 'text' | 'lines'> {
  const lines: number[] = [];
  let text = '';
  let end: { line: number; column: number } | undefined;
  for (const piece of pieces) {
    if (piece === ';' && end) {
      text += piece;
      end = { line: end.line, column: end.column + 1 };
      continue;
    }
    if (typeof piece === 'string') {
      text += `\n${piece}`;
      lines.push(0);
      end = undefined;
      continue;
    }
    const { line, column } = piece.loc?.start ?? { line: 1, column: 0 };
    // Statements that share a line stay on it: padding each one would make a minified source grow by its square.
    const gap = end?.line === line ? column - end.column : -1;
    const code = source.slice(piece.start ?? 0, piece.end ?? 0);
    text += (gap < 0 ? `\n${' '.repeat(column)}` : ' '.repeat(gap)) + code;
    const height = code.split(LINE_BREAK).length;
    for (let offset = gap < 0 ? 0 : 1; offset < height; offset++) lines.push(line + offset);
    end = piece.loc?.end;
  }
  return { text: text.slice(1), lines };
}
