// Rearranges every form of program into one: imports, then a default-exported async function.
// Each piece of the source starts a new line at its own column, so only line numbers need translating back.
import type { ParseResult } from '@babel/parser';
import { LINE_BREAK } from './parse.ts';

type Statement = ParseResult['program']['body'][number];
type Expression = Extract<Statement, { type: 'ExpressionStatement' }>['expression'];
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
/** The function's one argument. A script calls it on getting to its last line, to have the rest of its work awaited. */
const RAN_TO_END = '$ranToEnd';

export function layOut(source: string, { program }: ParseResult): Layout {
  const imports = program.body.filter((statement) => statement.type === 'ImportDeclaration');
  const pieces = [...imports, `export default async function (${RAN_TO_END}) {`, ...bodyOf(program.body), '}'];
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

function bodyOf(body: Statement[]): Piece[] {
  const entry = body.map(defaultExportOf).find((name) => name !== undefined);
  if (entry) {
    return [...body.flatMap(inFunction), `;return typeof ${entry} === 'function' ? ${entry}(input) : ${entry};`];
  }
  const last = body.at(-1);
  const before = body.slice(0, -1).flatMap(inFunction);
  if (last?.type === 'ExpressionStatement') {
    // A program that ends in `async (input) => {…}` or `main()` means that, and would otherwise do nothing.
    if (isFunction(last.expression)) return [...before, ';return (', last.expression, ')(input);'];
    if (callsOwnFunction(last.expression, body)) return [...before, `;${RAN_TO_END}();return (`, last.expression, ');'];
  }
  return [...body.flatMap(inFunction), `;${RAN_TO_END}();`];
}

/** What `module.exports = …` assigns, which is taken as a default export. */
function commonJsExportOf(statement: Statement): Expression | undefined {
  if (statement.type !== 'ExpressionStatement' || statement.expression.type !== 'AssignmentExpression')
    return undefined;
  const { left, right } = statement.expression;
  if (left.type !== 'MemberExpression' || left.object.type !== 'Identifier') return undefined;
  const isExports = left.property.type === 'Identifier' && left.property.name === 'exports';
  return left.object.name === 'module' && isExports ? right : undefined;
}

function defaultExportOf(statement: Statement): string | undefined {
  if (commonJsExportOf(statement)) return ENTRY;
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
  if (statement.type === 'ImportDeclaration') return [';'];
  const assigned = commonJsExportOf(statement);
  if (assigned) return [`;const ${ENTRY} = (`, assigned, ');'];
  if (statement.type === 'ExportDefaultDeclaration') {
    const { declaration } = statement;
    return defaultExportOf(statement) === ENTRY ? [`;const ${ENTRY} = (`, declaration, ');'] : [';', declaration];
  }
  if (statement.type !== 'ExportNamedDeclaration' || statement.source) return [statement];
  return statement.declaration ? [';', statement.declaration] : [';'];
}

function isFunction({ type }: { type: string }): boolean {
  return type === 'ArrowFunctionExpression' || type === 'FunctionExpression';
}

/** `main()`, `await main()`, `main().catch(…)` or `(async () => {…})()`. */
function callsOwnFunction(expression: Expression, body: Statement[]): boolean {
  if (expression.type === 'AwaitExpression') return callsOwnFunction(expression.argument, body);
  if (expression.type !== 'CallExpression') return false;
  const { callee } = expression;
  if (callee.type === 'MemberExpression') return callsOwnFunction(callee.object, body);
  if (callee.type !== 'Identifier') return isFunction(callee);
  return body.some((statement) =>
    statement.type === 'VariableDeclaration'
      ? statement.declarations.some(({ id }) => id.type === 'Identifier' && id.name === callee.name)
      : statement.type === 'FunctionDeclaration' && statement.id?.name === callee.name,
  );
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
