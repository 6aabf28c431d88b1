/** The tools of GitHub's MCP server, listed by a loopback server on the official SDK. */
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import type { Tool } from '@modelcontextprotocol/server';
import { describeGaps } from '../src/tools/mcp/servers.ts';
import { mcpServersOptions } from '../src/tools/mcp/options.ts';
import { connectMcpServers } from '../src/tools/mcp/servers.ts';
import { ownServer } from '../test/tools/mcp-servers.ts';

const folder = join(process.env.CONFORMANCE_DATA!, 'github-mcp-tools');
// Some snapshots are one tool under different feature flags, so each is listed under its file's name.
const snapshots = readdirSync(folder)
  .filter((file) => file.endsWith('.snap'))
  .map((file): Tool => ({ ...JSON.parse(readFileSync(join(folder, file), 'utf8')), name: file.slice(0, -5) }));

async function list(trustAnnotations: boolean) {
  const server = await ownServer(snapshots);
  const options = mcpServersOptions.parse({ github: { url: server.url, trustAnnotations } });
  const servers = connectMcpServers(options, { cwd: folder });
  const { tools, down } = await servers.list();
  await servers.close();
  await server.close();
  expect(down).toEqual([]);
  expect(new Set(tools.map(({ name }) => name)).size).toBe(117);
  return tools;
}

test('untrusted, all 117 are writes that ask', async () => {
  expect((await list(false)).filter(({ effect, confirm }) => effect !== 'write' || confirm !== true)).toEqual([]);
});

test('trusted, all 117 have the effect that GitHub declares, and every destructive one asks', async () => {
  const tools = await list(true);
  expect(tools.map(({ effect, confirm }) => [effect, confirm])).toEqual(
    snapshots.map(({ annotations }) =>
      annotations?.readOnlyHint ? ['read', false] : ['write', annotations?.destructiveHint ?? true],
    ),
  );
  const effectsOf = (verbs: RegExp) =>
    new Set(tools.filter(({ name }) => verbs.test(name)).map(({ effect }) => effect));
  expect(effectsOf(/^github__(get|list|search)_/)).toEqual(new Set(['read']));
  expect(effectsOf(/^github__(add|create|delete|merge|push|update)_/)).toEqual(new Set(['write']));
});

test('no part of any of the 117 schemas goes unchecked', async () => {
  expect(await describeGaps({ tools: await list(true), down: [] })).toEqual([]);
});

test('all 117 input schemas check arguments', async () => {
  for (const [index, { name, input }] of (await list(true)).entries()) {
    const { required = [] } = snapshots[index]!.inputSchema;
    expect([name, (await input.check({})).ok]).toEqual([name, required.length === 0]);
  }
});
