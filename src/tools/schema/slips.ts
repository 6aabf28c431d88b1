/** JSON Schema ignores what it does not know, so a slip in a schema that a person wrote would let every value pass. */
import { isRecord, type JsonSchema } from '../../domain/json.ts';
import { KEYWORDS } from './keywords.ts';
import { compiles, translate } from './patterns.ts';
import { rewrite, type Gap, type Rewritten } from './rewrite.ts';

/** A schema that no one else validates by. */
export function rewriteOwn(schema: JsonSchema): Rewritten {
  return rewrite(schema, {
    foreign: false,
    pattern: (source) => (compiles(source) ? source : translate(source)),
    format: () => true,
  });
}

/** What is wrong with `schema` as a JSON Schema, if anything. */
export function slipIn(schema: object): string | undefined {
  if (holdsZod(schema)) return 'has zod schemas inside a plain object; wrap them, as in z.object({ … })';
  if (!isRecord(schema)) return 'is not a JSON Schema: it must be an object';
  const slip = rewriteOwn(schema).gaps.find(({ cause }) => cause !== 'unchecked');
  return slip && describeSlip(slip);
}

export function describeSlip({ at, keyword, value, cause }: Gap): string {
  const where = at && ` at ${at}`;
  const has = `has the ${keyword} ${JSON.stringify(value)}${where}`;
  switch (cause) {
    case 'unknown':
      return `has "${keyword}"${where}, which is no keyword of JSON Schema (fields go under "properties")`;
    case 'dangling':
      return `${has}, which leads to nothing in this schema (put its target under "$defs"; nothing is fetched)`;
    case 'circular':
      return `${has}, which leads back to itself before it reaches a field or an item`;
    case 'unchecked':
      return `${has}, which cannot be followed beside the keywords of an older draft`;
    case 'malformed': {
      if (keyword.startsWith('pattern') && typeof value === 'string') return `${has}, which JavaScript cannot read`;
      const expected = KEYWORDS.get(keyword)?.expected ?? 'a schema';
      return `is not a JSON Schema: the value at ${at}${keyword && `/${keyword}`} must be ${expected}`;
    }
  }
}

function holdsZod(value: unknown): boolean {
  if (Array.isArray(value)) return value.some(holdsZod);
  return isRecord(value) && ('_zod' in value || Object.values(value).some(holdsZod));
}
