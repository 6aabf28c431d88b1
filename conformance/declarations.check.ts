/** Declarations of the tools of GitHub's MCP server, judged by the TypeScript compiler. */
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { declare } from '../src/tools/declarations.ts';
import { typeErrors } from '../test/support/tsc.ts';

const folder = join(process.env.CONFORMANCE_DATA, 'github-mcp-tools');
const tools = readdirSync(folder)
  .filter((file) => file.endsWith('.snap'))
  .map((file) => JSON.parse(readFileSync(join(folder, file), 'utf8')))
  .map(({ name, description, inputSchema, outputSchema, annotations }) => ({
    name,
    description,
    effect: annotations?.readOnlyHint ? 'read' : 'write',
    input: { json: inputSchema },
    output: outputSchema && { json: outputSchema },
  }));

/** A value with every property, and the last of each list of choices. */
function sample(schema) {
  if (schema.enum) return schema.enum.at(-1);
  const type = [schema.type].flat()[0];
  if (!type) return (schema.oneOf ?? schema.anyOf) ? sample((schema.oneOf ?? schema.anyOf)[0]) : 'anything';
  if (type === 'array') return [sample(schema.items)];
  if (type !== 'object') return { string: 'text', number: 1, integer: 1, boolean: true, null: null }[type];
  const alternative = (schema.oneOf ?? schema.anyOf)?.[0];
  const properties = Object.entries({ ...schema.properties, ...alternative?.properties });
  return Object.fromEntries(properties.map(([name, property]) => [name, sample(property)]));
}

const call = ({ name }, args) => `void tools.${name}(${JSON.stringify(args)});`;

test('all 117 compile, and accept a call with every parameter', async () => {
  expect(tools).toHaveLength(117);
  const calls = tools.map((tool) => call(tool, sample(tool.input.json)));
  expect(await typeErrors([declare(tools), ...calls].join('\n'))).toEqual([]);
});

test('leaving out any required parameter is a type error', async () => {
  const calls = tools.flatMap((tool) =>
    (tool.input.json.required ?? []).map((name) => call(tool, { ...sample(tool.input.json), [name]: undefined })),
  );
  expect(calls.length).toBeGreaterThan(tools.length);
  const errors = await typeErrors([...calls, declare(tools)].join('\n'));
  expect(errors.map(({ line }) => line)).toEqual(calls.map((_, index) => index + 1));
});

test('they are shorter than the schemas that they stand for', () => {
  const schemas = JSON.stringify(tools.map(({ name, description, input }) => [name, description, input.json]));
  expect(declare(tools).length).toBeLessThan(schemas.length);
});
