/** The tools that only an agent's run has. They take the same call path as any other. */
import { z } from 'zod';
import { builtin } from '../builtins/builtin.ts';
import { LOAD_RESULT, SEARCH_TOOLS } from '../domain/agent.ts';
import { ToolError } from '../domain/errors.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import type { Blobs } from '../store/blobs.ts';
import type { Catalog } from '../tools/catalog.ts';
import { declare } from '../tools/declarations.ts';
import type { HostTool } from '../tools/tool.ts';

export const HANDLE_CHARS = 16;
export const SEARCH_RESULTS = 5;

const HOW_TO_CALL = { direct: 'directly only', code: 'from run_code only', both: 'directly or from run_code' };

export function agentTool(
  { catalog, blobs }: { catalog: Catalog; blobs: Blobs },
  run: ActiveRun,
  name: string,
): HostTool | undefined {
  if (name === SEARCH_TOOLS) return searchTools(catalog, run);
  return name === LOAD_RESULT ? loadResult(blobs, run) : undefined;
}

function searchTools(catalog: Catalog, run: ActiveRun): HostTool {
  return builtin({
    name: SEARCH_TOOLS,
    description: 'Finds tools by what they do. Use it before you decide that a tool is missing.',
    input: z.object({ query: z.string().describe('A few words on what the tool should do') }),
    async run({ query }) {
      const found = await catalog.search((await run.tools()).tools, query, SEARCH_RESULTS);
      return found.map((tool) => ({ name: tool.name, call: HOW_TO_CALL[tool.expose], declaration: declare([tool]) }));
    },
  });
}

function loadResult(blobs: Blobs, run: ActiveRun): HostTool {
  return builtin({
    name: LOAD_RESULT,
    description: 'The whole of an earlier result that was too large to show.',
    input: z.object({ handle: z.string() }),
    expose: 'code',
    async run({ handle }) {
      const wellFormed = handle.length === HANDLE_CHARS && /^[\da-f]+$/.test(handle);
      const hash = wellFormed ? await blobs.findOwned(handle, run.execution) : undefined;
      if (hash !== undefined) return blobs.getResult(hash);
      throw new ToolError('No result of this run has that handle. Copy it exactly from the shortened result.', {
        code: 'not_found',
      });
    },
  });
}
