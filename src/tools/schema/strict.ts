/**
 * `z.object` drops a field that it does not know. For arguments, that turns `dryRun: true` into the real thing.
 * And `z.coerce` makes a value of nothing: a price of 0, or a date in 1970.
 */
import { z } from 'zod';

type Zod = z.core.$ZodType;
type Def = z.core.$ZodTypes['_zod']['def'];

const defOf = (schema: Zod): Def => schema._zod.def as Def;

/** Where a definition holds the schemas of its value's parts. `catch` is left out: it would swallow the refusal. */
const PARTS: Partial<Record<string, string[]>> = {
  array: ['element'],
  tuple: ['items', 'rest'],
  record: ['valueType'],
  union: ['options'],
  optional: ['innerType'],
  nullable: ['innerType'],
  nonoptional: ['innerType'],
  readonly: ['innerType'],
  default: ['innerType'],
  prefault: ['innerType'],
};

const copies = new WeakMap<Zod, Zod>();

/** A copy that refuses, at any depth, a field which `schema` would drop or make up. Loose objects stay loose. */
export function refusingStrays<S extends Zod>(schema: S): S {
  let copy = copies.get(schema);
  if (!copy) copies.set(schema, (copy = copyOf(schema)));
  return copy as S;
}

/** The fields in `shared` are left as they are, because the other side of an intersection may know more of them. */
function copyOf(schema: Zod, shared: string[] = []): Zod {
  const def = defOf(schema);
  if ('coerce' in def && def.coerce) {
    const isBlank = (value: unknown): boolean =>
      def.type !== 'string' && def.type !== 'boolean' && String(value).trim() === '';
    return z.pipe(
      z.custom((value) => value !== null && !isBlank(value), `expected ${def.type}, received no value`),
      schema,
    );
  }
  const changes = changesTo(def, shared);
  return changes ? z.clone(schema, z.util.mergeDefs(def, changes) as Def) : schema;
}

function changesTo(def: Def, shared: string[]): object | undefined {
  switch (def.type) {
    case 'object': {
      // Getters, because a schema may hold itself.
      const shape = {};
      for (const name of Object.keys(def.shape)) {
        const get = (): Zod => (shared.includes(name) ? def.shape[name]! : refusingStrays(def.shape[name]!));
        Object.defineProperty(shape, name, { get, enumerable: true });
      }
      return { shape, catchall: def.catchall ? refusingStrays(def.catchall) : z.never() };
    }
    case 'intersection': {
      const both = fieldsOf(def.left).filter((name) => fieldsOf(def.right).includes(name));
      return { left: copyOf(def.left, both), right: copyOf(def.right, both) };
    }
    case 'lazy':
      return { getter: () => refusingStrays(def.getter()), _cachedInner: undefined };
    case 'pipe':
      // Once the first side has refused strays, what the second drops is its author's choice.
      return { in: refusingStrays(def.in), ...(takesAnyField(def.in) && { out: refusingStrays(def.out) }) };
    default: {
      const parts = PARTS[def.type]?.map((name) => {
        const part = Reflect.get(def, name) as Zod | Zod[] | null;
        return [name, Array.isArray(part) ? part.map(refusingStrays) : part && refusingStrays(part)];
      });
      return parts && (Object.fromEntries(parts) as object);
    }
  }
}

function takesAnyField(schema: Zod): boolean {
  const def = defOf(schema);
  if (def.type === 'pipe') return takesAnyField(def.in) && takesAnyField(def.out);
  if (def.type === 'object') return def.catchall !== undefined && def.catchall._zod.def.type !== 'never';
  return ['transform', 'string', 'any', 'unknown', 'record'].includes(def.type);
}

function fieldsOf(schema: Zod): string[] {
  const def = defOf(schema);
  return def.type === 'object' ? Object.keys(def.shape) : [];
}
