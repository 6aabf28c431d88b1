/** Where a schema's references lead, within that one document. Nothing is ever fetched. */
import { unescape } from 'node:querystring';
import { pointedAt } from '../../domain/json-pointer.ts';
import { isRecord, type JsonSchema } from '../../domain/json.ts';

export interface Target {
  schema: JsonSchema | boolean;
  /** A JSON Pointer from the root. */
  at: string;
}

export const REFERENCES = ['$ref', '$dynamicRef', '$recursiveRef'];
/** These apply a schema to the same value, not to a part of it. */
const IN_PLACE = ['allOf', 'anyOf', 'oneOf', 'not', 'if', 'then', 'else'];
const DATA = ['const', 'enum', 'default', 'examples', 'example'];
const BY_NAME = ['properties', 'patternProperties', '$defs', 'definitions'];
const BASE = 'schema://document/';

export class References {
  readonly #root: JsonSchema;
  readonly #named = new Map<string, Target>();
  readonly #bases = new Map<unknown, string>();

  constructor(root: JsonSchema) {
    this.#root = root;
    this.#named.set(BASE, { schema: root, at: '' });
    this.#index(root, '', BASE, false);
  }

  /** With several `$id`s, a dynamic reference may lead elsewhere than a plain one would. */
  get isOneResource(): boolean {
    return new Set(this.#bases.values()).size === 1;
  }

  /** Up to draft 7, whatever stands beside a `$ref` is ignored. At the root, generators mean it all the same. */
  standsAlone(schema: JsonSchema): boolean {
    return schema !== this.#root && '$ref' in schema && /draft-0/.test(String(this.#root.$schema));
  }

  resolve(from: JsonSchema, ref: unknown): Target | undefined {
    if (typeof ref !== 'string') return undefined;
    const url = URL.parse(ref, this.#bases.get(from) ?? BASE);
    if (!url) return undefined;
    const [resource = '', fragment = ''] = url.href.split('#');
    if (fragment !== '' && !fragment.startsWith('/')) return this.#named.get(url.href);
    // Generators give a part its own `$id`, and go on pointing from the root.
    const root = ref.startsWith('#') ? { schema: this.#root, at: '' } : undefined;
    return follow(this.#named.get(resource), fragment) ?? follow(root, fragment);
  }

  /** Whether applying `schema` to a value comes to apply `goal` to that same value. */
  leadsTo(schema: unknown, goal: JsonSchema, seen = new Set<unknown>()): boolean {
    if (schema === goal) return true;
    if (!isRecord(schema) || seen.has(schema)) return false;
    seen.add(schema);
    return [
      ...REFERENCES.map((keyword) => this.resolve(schema, schema[keyword])?.schema),
      ...IN_PLACE.flatMap((keyword) => schema[keyword]),
      ...[schema.dependentSchemas, schema.dependencies].filter(isRecord).flatMap(Object.values<unknown>),
    ].some((next) => this.leadsTo(next, goal, seen));
  }

  #index(node: unknown, at: string, outer: string, byName: boolean): void {
    if (typeof node !== 'object' || node === null) return;
    let base = outer;
    if (isRecord(node) && !byName) {
      const id = this.standsAlone(node) ? undefined : (node.$id ?? node.id);
      const url = typeof id === 'string' ? URL.parse(id, outer) : null;
      if (url && !url.hash) base = url.href.replace(/#$/, '');
      const anchors = [node.$anchor, node.$dynamicAnchor].filter((anchor) => typeof anchor === 'string');
      for (const name of [url?.hash ? url.href : base, ...anchors.map((anchor) => `${base}#${anchor}`)]) {
        if (!this.#named.has(name)) this.#named.set(name, { schema: node, at });
      }
      this.#bases.set(node, base);
    }
    for (const [key, child] of Object.entries(node)) {
      if (byName || !DATA.includes(key)) this.#index(child, pointer(at, key), base, !byName && BY_NAME.includes(key));
    }
  }
}

export function pointer(at: string, key: string | number): string {
  return `${at}/${String(key).replaceAll('~', '~0').replaceAll('/', '~1')}`;
}

function follow(start: Target | undefined, fragment: string): Target | undefined {
  if (!start) return undefined;
  const schema = pointedAt(start.schema, `#${fragment}`);
  return isRecord(schema) || typeof schema === 'boolean' ? { schema, at: start.at + unescape(fragment) } : undefined;
}
