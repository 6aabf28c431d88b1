import type { Tool } from '../catalog/tool.ts';
import { RESERVED_NAMES } from '../domain/agent.ts';
import { ToolwrightError } from '../domain/errors.ts';
import type { Workshop } from './workshop.ts';

export interface Grants {
  /** The tools that it may call itself. */
  tools: Map<string, Tool>;
  /** These two cover all that those tools may call in turn. */
  effect: 'read' | 'write';
  network: boolean;
  /** The configured tools through which it may write. */
  writers: string[];
  /** Those of `tools` that change something, if only the run's own files, and so are never called under test. */
  changing: Set<string>;
}

/** Throws, naming the tool and the next step, when `maker` may not have one of `uses`. */
export async function grant(shop: Workshop, maker: string, uses: string[]): Promise<Grants> {
  const reached = new Map<string, Tool>();
  const queue = new Set(uses);
  for (const name of queue) {
    if (name === maker) {
      throw new ToolwrightError(
        'invalid_input',
        `${maker} would call itself, directly or through another made tool. Take that out of "uses".`,
      );
    }
    if (RESERVED_NAMES.includes(name)) {
      throw new ToolwrightError(
        'not_allowed',
        `${name} is the agent's own, so no made tool can call it. Take it out of "uses".`,
      );
    }
    const tool = await shop.tool(name);
    if (tool.expose === 'direct') {
      throw new ToolwrightError(
        'not_allowed',
        `${maker} cannot use ${name}: a made tool is a program, and programs may not call ${name}. Call it ` +
          `directly and take it out of "uses", or have the operator set expose: 'both' on it.`,
      );
    }
    reached.set(name, tool);
    if (tool.kind === 'made') for (const inner of tool.uses) queue.add(inner);
  }
  const all = [...reached.values()];
  const changes = (name: string, around: string[] = []): boolean => {
    const tool = reached.get(name)!;
    if (tool.effect === 'write' || (tool.kind === 'builtin' && name === 'write_file')) return true;
    return (
      tool.kind === 'made' && !around.includes(name) && tool.uses.some((inner) => changes(inner, [...around, name]))
    );
  };
  const writers = all.filter(({ effect, kind }) => effect === 'write' && kind !== 'made').map(({ name }) => name);
  return {
    writers,
    changing: new Set(uses.filter((name) => changes(name))),
    tools: new Map(uses.map((name) => [name, reached.get(name)!])),
    effect: writers.length > 0 ? 'write' : 'read',
    network: all.some(({ network }) => network),
  };
}
