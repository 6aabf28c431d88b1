/** Tools as the TypeScript declarations that a model reads before it writes a program. */
import type { JsonSchema } from '../domain/json.ts';
import { docComment, propertyName, typeOf } from './schema/types.ts';
import type { Tool } from './tool.ts';

export interface Declarable extends Pick<Tool, 'name' | 'description' | 'effect'> {
  kind?: Tool['kind'];
  input: { json: JsonSchema };
  output?: { json: JsonSchema };
}

const MAX_DESCRIPTION_CHARS = 1000;

const CASCADE_RESULT = `/** \`result\` is null when every source failed. \`reason\` says why confidence is not high. */
type CascadeResult<T> = { result: T | null; confidence: "high" | "medium" | "low" | "none"; level: string | null; strategy: string | null; reason: string | null; asOf: string | null; errors: { strategy: string; message: string }[] };
`;

/** A script that declares `tools`. Whatever the schemas hold, it compiles, and each tool's share of it is bounded. */
export function declare(tools: readonly Declarable[]): string {
  const preamble = tools.some(({ kind }) => kind === 'cascade') ? CASCADE_RESULT : '';
  return `${preamble}declare const tools: {\n${tools.map(method).join('')}};`;
}

function method({ name, description, effect, kind, input, output }: Declarable): string {
  const comment = docComment(`${effect === 'write' ? '[write] ' : ''}${description}`, MAX_DESCRIPTION_CHARS);
  const args = typeOf({ type: 'object', ...input.json }, '  ');
  const value = output ? typeOf(output.json, '  ').text : 'unknown';
  const result = kind === 'cascade' ? `CascadeResult<${value}>` : value;
  const signature = `${propertyName(name)}(args${args.mayBeEmpty ? '?' : ''}: ${args.text}): Promise<${result}>;`;
  return `${comment && `  ${comment}\n`}  ${signature}\n`;
}
