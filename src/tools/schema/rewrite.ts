/**
 * A JSON Schema of any draft, rewritten as a valid one of 2020-12 whose references all lead into its own `$defs`.
 *
 * Invariant: a value that the source takes, the result takes too. Leaving out what cannot be checked makes a part
 * looser, and under `not`, `oneOf`, `if` and the like a looser part makes the whole stricter. So those give way too.
 */
import { isLongNumber } from '../../domain/json-text.ts';
import { isRecord, type JsonSchema } from '../../domain/json.ts';
import { isSchema, KEYWORDS, mend, modernize, orNull, PASSED_OVER } from './keywords.ts';
import { isDisputed } from './patterns.ts';
import { pointer, REFERENCES, References, type Target } from './references.ts';

/** A part of the source that the result does not check. */
export interface Gap {
  /** A JSON Pointer to the schema that has it. */
  at: string;
  keyword: string;
  value: unknown;
  cause: 'unknown' | 'malformed' | 'dangling' | 'circular' | 'unchecked';
}

interface Reading {
  /** Someone else wrote it and validates by it, so what is plainly meant is taken, and any doubt lets a value pass. */
  foreign: boolean;
  /** The pattern to use in its stead, if any. */
  pattern(source: string): string | undefined;
  /** Whether the format is checked. */
  format(name: string): boolean;
}

export interface Rewritten {
  json: JsonSchema;
  gaps: Gap[];
  /** The source spells something in a way that 2020-12 does not. */
  isDated: boolean;
}

export function rewrite(source: JsonSchema, reading: Reading): Rewritten {
  const references = new References(source);
  const loose = new Set<unknown>();
  // A schema that holds itself is known to be loose only once it has been read, so it is then read again.
  for (;;) {
    const known = loose.size;
    const rewritten = new Rewriter(source, reading, references, loose).run();
    if (loose.size === known) return rewritten;
  }
}

class Rewriter {
  readonly #source: JsonSchema;
  readonly #reading: Reading;
  readonly #references: References;
  /** The targets of references that take more than they did. */
  readonly #loose: Set<unknown>;
  readonly #names = new Map<unknown, string>();
  readonly #defs = new Map<string, unknown>();
  readonly #gaps = new Map<string, Gap>();
  /** A part is as strict as its source if reading it leaves this as it was. */
  #loosenings = 0;
  #isDated = false;

  constructor(source: JsonSchema, reading: Reading, references: References, loose: Set<unknown>) {
    this.#source = source;
    this.#reading = reading;
    this.#references = references;
    this.#loose = loose;
  }

  run(): Rewritten {
    const json = this.#schema(this.#source, '');
    if (this.#defs.size > 0) json.$defs = Object.fromEntries(this.#defs);
    return { json, gaps: [...this.#gaps.values()], isDated: this.#isDated };
  }

  #schema(source: JsonSchema, at: string): JsonSchema {
    const { foreign } = this.#reading;
    const given = foreign ? this.#meant(source) : source;
    const modern = modernize(given);
    this.#isDated ||= modern !== given || (modern.nullable !== undefined && modern.type === undefined);

    const out: JsonSchema = {};
    const looser = new Set<string>();
    const refs: string[] = [];
    for (const [keyword, value] of Object.entries(modern)) {
      if (value === undefined || PASSED_OVER.test(keyword)) continue;
      const before = this.#loosenings;
      const written = this.#keyword(source, at, keyword, value);
      if (this.#loosenings > before) looser.add(keyword);
      if (written === undefined) continue;
      if (REFERENCES.includes(keyword)) refs.push(written as string);
      else out[keyword] = written;
    }
    if (refs.length > 0) out.$ref = refs.shift();
    for (const $ref of refs) conjoin(out, { $ref });
    if (foreign) this.#giveWay(modern, out, looser, at);
    // OpenAI refuses a list without `items`.
    if (foreign && [out.type].flat().includes('array')) out.items ??= {};
    const { nullable, ...rest } = out;
    return nullable ? orNull(rest) : rest;
  }

  #meant(source: JsonSchema): JsonSchema {
    const ignores = this.#references.standsAlone(source);
    const counts = (key: string): boolean => !ignores || /^\$ref$|nullable$/.test(key) || !!KEYWORDS.get(key)?.isNote;
    return mend(Object.fromEntries(Object.entries(source).filter(([key]) => counts(key))));
  }

  #keyword(source: JsonSchema, at: string, keyword: string, value: unknown): unknown {
    const { foreign } = this.#reading;
    const gap = (cause: Gap['cause']): undefined => this.#gap({ at, keyword, value, cause });
    const known = KEYWORDS.get(keyword);
    if (!known) return gap('unknown');
    if (!known.fits(value)) return foreign && known.isNote ? undefined : gap('malformed');

    if (REFERENCES.includes(keyword)) {
      const target = this.#references.resolve(source, value);
      if (!target) return gap('dangling');
      if (keyword !== '$ref' && !this.#references.isOneResource) return gap('unchecked');
      return this.#references.leadsTo(target.schema, source) ? gap('circular') : this.#define(target);
    }
    const here = pointer(at, keyword);
    switch (keyword) {
      case '$defs':
      case 'definitions':
        // Those in use are found by their references. A slip in any other is still its author's to know.
        if (!foreign) this.#map(value as JsonSchema, here);
        return undefined;
      case 'pattern':
        return this.#pattern(value as string, at, keyword);
      case 'patternProperties':
        return Object.fromEntries(
          Object.entries(this.#map(value as JsonSchema, here)).flatMap(([name, schema]) => {
            const pattern = this.#pattern(name, at, keyword);
            return pattern === undefined ? [] : [[pattern, schema]];
          }),
        );
      case 'format':
        if (!this.#reading.format(value as string)) gap('unchecked');
        else if (foreign) this.#loosenings++;
        return value;
      case 'type':
      case 'required':
        return Array.isArray(value) ? [...new Set(value)] : value;
    }
    if (known.holds === 'map') return this.#map(value as JsonSchema, here);
    if (known.holds === 'list') return (value as unknown[]).map((each, index) => this.#part(each, here, index));
    return known.holds && isRecord(value) ? this.#schema(value, here) : value;
  }

  #map(schemas: JsonSchema, at: string): JsonSchema {
    return Object.fromEntries(Object.entries(schemas).map(([name, each]) => [name, this.#part(each, at, name)]));
  }

  #part(value: unknown, at: string, key: string | number): JsonSchema | false {
    if (isRecord(value)) return this.#schema(value, pointer(at, key));
    if (!isSchema(value)) this.#gap({ at: pointer(at, key), keyword: '', value, cause: 'malformed' });
    return value === false ? false : {};
  }

  #pattern(source: string, at: string, keyword: string): string | undefined {
    const pattern = this.#reading.pattern(source);
    this.#isDated ||= pattern !== undefined && pattern !== source;
    const cause = this.#reading.foreign ? 'unchecked' : 'malformed';
    if (pattern === undefined) this.#gap({ at, keyword, value: source, cause });
    else if (isDisputed(pattern)) this.#loosenings++;
    return pattern;
  }

  #define({ schema, at }: Target): string {
    let name = this.#names.get(schema);
    if (name === undefined) {
      const plain = (at.split('/').at(-1) || 'root').replaceAll(/[^\w.-]|^_/g, '-');
      name = plain;
      for (let count = 2; this.#defs.has(name); count++) name = `${plain}${count}`;
      this.#names.set(schema, name);
      this.#defs.set(name, {});
      const before = this.#loosenings;
      this.#defs.set(name, isRecord(schema) ? this.#schema(schema, at) : schema);
      if (this.#loosenings > before) this.#loose.add(schema);
    }
    if (this.#loose.has(schema)) this.#loosenings++;
    return `#/$defs/${name}`;
  }

  /** Takes out of `out` whatever could now refuse a value that `source` takes. */
  #giveWay(source: JsonSchema, out: JsonSchema, looser: Set<string>, at: string): void {
    const drop = (...keywords: string[]): void => {
      for (const keyword of keywords.filter((each) => each in out)) {
        this.#gap({ at, keyword, value: out[keyword], cause: 'unchecked' });
        looser.add(keyword);
        delete out[keyword];
      }
    };
    // A long number is compared as the nearest number, which cannot tell it from its neighbours.
    for (const keyword of ['const', 'enum']) {
      if (![out.type].flat().includes('string') && [out[keyword]].flat().some(isLongNumber)) drop(keyword);
    }
    for (const keyword of ['exclusiveMinimum', 'exclusiveMaximum']) {
      if (Math.abs(Number(out[keyword])) > Number.MAX_SAFE_INTEGER) drop(keyword);
    }
    if (looser.has('not')) drop('not');
    if (looser.has('if')) drop('if', 'then', 'else');
    if (looser.has('contains')) drop('maxContains');
    if (looser.has('prefixItems') && !out.prefixItems) drop('items');
    if (looser.has('minContains')) drop('contains');
    if (looser.has('properties') && !out.properties) drop('additionalProperties');
    if (looser.has('patternProperties')) drop('additionalProperties');
    // OpenAPI's branches may overlap where a discriminator picks among them.
    if (out.oneOf && (looser.has('oneOf') || source.discriminator)) {
      const anyOf = out.oneOf;
      delete out.oneOf;
      this.#loosenings++;
      if (out.anyOf) conjoin(out, { anyOf });
      else out.anyOf = anyOf;
    }
    // The validator loses count of the items that were evaluated, and of the fields under an `if` that stands alone.
    drop('unevaluatedItems');
    if (!('then' in out || 'else' in out)) drop('if');
    if (looser.size > 0) drop('unevaluatedProperties');

    // A model can still keep to what no one checks here.
    const unsaid = ['pattern', 'const', 'enum'].filter((keyword) => keyword in source && !(keyword in out));
    const rules = unsaid.map((keyword) => `(${keyword} ${JSON.stringify(source[keyword])})`);
    if (rules.length > 0) out.description = [out.description, ...rules].filter(Boolean).join(' ');
  }

  #gap(gap: Gap): undefined {
    this.#loosenings++;
    this.#gaps.set(JSON.stringify([gap.at, gap.keyword]), gap);
  }
}

function conjoin(schema: JsonSchema, other: JsonSchema): void {
  schema.allOf = [...((schema.allOf as unknown[] | undefined) ?? []), other];
}
