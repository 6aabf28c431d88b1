/** What a script with no `return` is plainly meant to give, or to run. */
import type { ParseResult } from '@babel/parser';
import type { Failure } from '../domain/errors.ts';
import { nodesUnder, type Expression, type Statement } from './parse.ts';

type If = Extract<Statement, { type: 'IfStatement' }>;

/** They do nothing where they stand, so the line before them is still the last. */
const INERT =
  /^(FunctionDeclaration|EmptyStatement|ImportDeclaration|TS(Interface|TypeAlias)Declaration|TSDeclareFunction)$/;
/** Called for their effect. What they return is a length, or the thing that they changed. */
const FOR_EFFECT = /^(push|unshift|set|assign|defineProperty)$/;

export function lastLineOf(body: Statement[]): Statement | undefined {
  return body.findLast((statement) => !isInert(statement));
}

/** The statements that `last` can end on, in order, each with its value: itself, or the ends of its branches. */
export function valuesOf(
  last: Statement | null | undefined,
): { statement: Statement; value: Expression | Statement }[] {
  switch (last?.type) {
    case 'ExpressionStatement':
      return isForEffect(last.expression) ? [] : [{ statement: last, value: last.expression }];
    case 'IfStatement':
      return [last.consequent, last.alternate].flatMap(endsOfBranch);
    case 'TryStatement':
      return [last.block, last.handler?.body].flatMap(endsOfBranch);
    case 'BlockStatement':
      return isObjectLiteral(last.body) ? [{ statement: last, value: last }] : endsOfBranch(last);
    default:
      return [];
  }
}

function endsOfBranch(branch: Statement | null | undefined): ReturnType<typeof valuesOf> {
  return valuesOf(branch?.type === 'BlockStatement' ? lastLineOf(branch.body) : branch);
}

/** `{ total: 7 }` and `{ sum, count }`, which JavaScript takes for blocks. */
function isObjectLiteral([only, ...more]: Statement[]): boolean {
  const inner = only?.type === 'LabeledStatement' ? only.body : only;
  if (more.length > 0 || inner?.type !== 'ExpressionStatement') return false;
  const { expression } = inner;
  const hasSemicolon = inner.end !== expression.end && !expression.extra?.parenthesized;
  const fields = expression.type === 'SequenceExpression' ? expression.expressions : [expression];
  return !hasSemicolon && fields.slice(inner === only ? 0 : 1).every(({ type }) => type === 'Identifier');
}

function isForEffect(expression: Expression): boolean {
  if (expression.type === 'AssignmentExpression' || expression.type === 'UpdateExpression') return true;
  if (expression.type === 'UnaryExpression') return expression.operator === 'delete';
  if (expression.type !== 'CallExpression') return false;
  const { callee } = expression;
  if (callee.type === 'Identifier') return callee.name === 'setTimeout' || callee.name === 'setInterval';
  if (callee.type !== 'MemberExpression' || isNamed(callee.object, /^tools$/)) return false;
  return isNamed(callee.property, FOR_EFFECT) && callee.object.type === 'Identifier';
}

/** `main()`, `await main()`, `main().catch(…)` or `(async () => {…})()`. */
export function callsOwnFunction(value: Expression | Statement, body: Statement[]): boolean {
  if (value.type === 'AwaitExpression') return callsOwnFunction(value.argument, body);
  if (value.type !== 'CallExpression') return false;
  const { callee } = value;
  if (callee.type === 'MemberExpression') return callsOwnFunction(callee.object, body);
  if (callee.type !== 'Identifier') return isFunction(callee);
  return body
    .map(declarationOf)
    .some((declared) =>
      declared.type === 'VariableDeclaration'
        ? declared.declarations.some(({ id }) => id.type === 'Identifier' && id.name === callee.name)
        : declared.type === 'FunctionDeclaration' && declared.id?.name === callee.name,
    );
}

/** `if (require.main === module)` or `if (import.meta.main)`: "when this is the file that is run", which it always is. */
export function isMainGuard(statement: Statement): statement is If {
  if (statement.type !== 'IfStatement') return false;
  const { test } = statement;
  const sides = test.type === 'BinaryExpression' && /^===?$/.test(test.operator) ? [test.left, test.right] : [test];
  return sides.some(
    (side) =>
      side.type === 'MemberExpression' &&
      (side.object.type === 'MetaProperty' || isNamed(side.object, /^require$/)) &&
      isNamed(side.property, /^(main|url|filename)$/),
  );
}

/** A call that has been commented out is not to be made. */
export function hasUncalledMain({ program: { body }, comments }: ParseResult): boolean {
  const isCommentedOut = comments?.some(({ value }) => /^\s*(await |return )*main\(/m.test(value));
  return !isCommentedOut && isUncalled('main', body);
}

/** A program that ends by defining what it was meant to do would complete, with `null`, without doing it. */
export function nothingToRun(file: ParseResult): Failure | undefined {
  const { body } = file.program;
  const name = body.flatMap(functionsOf).at(-1);
  if (name === undefined || !body.every(isDeclaration) || hasUncalledMain(file)) return undefined;
  const endsOnIt = functionsOf(body.at(-1)!).includes(name) && isUncalled(name, body);
  if (!endsOnIt && body.some(makesCalls)) return undefined;
  const message = `The program defines ${name}, but nothing calls it. End it with a call, as in: return await ${name}(input);`;
  return { code: 'program_error', message };
}

function isUncalled(name: string, body: Statement[]): boolean {
  const own = body.find((statement) => functionsOf(statement).includes(name));
  const others = body.filter((statement) => statement !== own && !isExportList(statement));
  return own !== undefined && !nodesUnder(others).some((node) => node.type === 'Identifier' && node.name === name);
}

export function isFunction({ type }: { type: string }): boolean {
  return type === 'ArrowFunctionExpression' || type === 'FunctionExpression';
}

function declarationOf(statement: Statement): Statement {
  return (statement.type === 'ExportNamedDeclaration' && statement.declaration) || statement;
}

function functionsOf(statement: Statement): string[] {
  const declared = declarationOf(statement);
  if (declared.type === 'FunctionDeclaration') return [declared.id!.name];
  if (declared.type !== 'VariableDeclaration') return [];
  return declared.declarations.flatMap(({ id, init }) =>
    id.type === 'Identifier' && init && isFunction(init) ? id.name : [],
  );
}

function isDeclaration(statement: Statement): boolean {
  return declarationOf(statement).type === 'VariableDeclaration' || isInert(statement);
}

function makesCalls(statement: Statement): boolean {
  const declared = declarationOf(statement);
  const values = declared.type === 'VariableDeclaration' ? declared.declarations.flatMap(({ init }) => init ?? []) : [];
  return nodesUnder(values.filter((value) => !isFunction(value))).some(({ type }) =>
    /Call|Await|New|Tagged/.test(type),
  );
}

function isInert(statement: Statement): boolean {
  return INERT.test(declarationOf(statement).type) || isExportList(statement);
}

/** What `module.exports = …` assigns, which is taken as a default export. */
export function commonJsExportOf(statement: Statement): Expression | undefined {
  if (statement.type !== 'ExpressionStatement' || statement.expression.type !== 'AssignmentExpression')
    return undefined;
  const { left, right } = statement.expression;
  const isExports =
    left.type === 'MemberExpression' && isNamed(left.object, /^module$/) && isNamed(left.property, /^exports$/);
  return isExports ? right : undefined;
}

/** `module.exports = { main }`, which names a script's function and is no result. */
export function exportsMain(statement: Statement): boolean {
  const exported = commonJsExportOf(statement);
  if (exported?.type !== 'ObjectExpression') return false;
  return exported.properties.some((field) => field.type === 'ObjectProperty' && isNamed(field.value, /^main$/));
}

/** `export { main }`, but not `export { main as default }`. */
function isExportList(statement: Statement): boolean {
  if (exportsMain(statement)) return true;
  if (statement.type !== 'ExportNamedDeclaration' || statement.declaration || statement.source) return false;
  return !statement.specifiers.some(({ exported }) => isNamed(exported, /^default$/));
}

function isNamed(node: { type: string; name?: unknown }, name: RegExp): boolean {
  return node.type === 'Identifier' && name.test(node.name as string);
}
