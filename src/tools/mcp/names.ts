import { createHash } from 'node:crypto';

const MAX_NAME_CHARS = 64;
const HASH_CHARS = 8;

export function identifierOf(name: string): string {
  return name.replaceAll(/\W/g, '_');
}

/**
 * The catalog's name for each of a server's tools. It depends on no order and no history, so all workers agree.
 * Where `get-user` and `get_user` would meet, the one that needed changing ends in a hash of its own name.
 */
export function nameTools(server: string, tools: string[]): Map<string, string> {
  const plain = (tool: string): string => `${identifierOf(server)}__${identifierOf(tool)}`;
  const rivals = Map.groupBy(new Set(tools), plain);
  return new Map(
    tools.map((tool) => {
      const name = plain(tool);
      const mine = identifierOf(tool) === tool || rivals.get(name)!.length === 1;
      if (mine && name.length <= MAX_NAME_CHARS) return [tool, name];
      const hash = createHash('sha256').update(tool).digest('hex').slice(0, HASH_CHARS);
      return [tool, `${name.slice(0, MAX_NAME_CHARS - HASH_CHARS - 1)}_${hash}`];
    }),
  );
}
