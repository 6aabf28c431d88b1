import { count } from '../../domain/text.ts';
import type { McpListing } from './servers.ts';

/** For `doctor`: what is left to each server to check, by tool, and what is left out of the catalog. */
export async function describeGaps({ tools, nameless = [] }: McpListing): Promise<{ name: string; detail: string }[]> {
  const gaps = nameless.map(({ server, tools: entries }) => ({
    name: `mcp: ${server}`,
    detail: `left out: ${count(entries, 'tool')} with no name`,
  }));
  for (const { name, input, output } of tools) {
    for (const [side, schema] of Object.entries({ arguments: input, result: output })) {
      const unchecked = (await schema?.unchecked?.()) ?? [];
      if (unchecked.length === 0) continue;
      gaps.push({ name: `mcp: ${name}`, detail: `not checked in its ${side}: ${unchecked.join('; ')}` });
    }
  }
  return gaps;
}
