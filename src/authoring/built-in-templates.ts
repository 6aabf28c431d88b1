/** The source text of each function here is what runs in the sandbox, so none may refer to anything outside itself. */
import { z } from 'zod';
import type { Json, JsonObject } from '../domain/json.ts';
import { defineTemplate, type GuestTools, type Template } from '../tools/templates.ts';

const PLACEHOLDER = /\{(\w+)\}/g;

const fetchJson = defineTemplate({
  name: 'fetch_json',
  description: 'Fetches JSON from a URL whose {name} parts are its arguments, and returns the part at `pick`, or all.',
  params: z.strictObject({
    url: z.string().regex(/^https?:\/\/[^/?#{}\\]+([/?].*)?$/, 'expected an http(s) URL with no {name} in its host'),
    pick: z.string().optional().describe('Such as data.items.0'),
  }),
  input({ url }) {
    const names = [...new Set([...url.matchAll(PLACEHOLDER)].map(([, name]) => name!))];
    const properties = Object.fromEntries(names.map((name) => [name, { type: ['string', 'number', 'boolean'] }]));
    return { type: 'object', properties, required: names };
  },
  uses: ['http_get'],
  async run(input, params, tools) {
    const url = params.url.replaceAll(/\{(\w+)\}/g, (_, name: string) => {
      const text = encodeURIComponent(input[name] as string);
      // Encoding leaves dots alone, and a URL's parser would climb the path with them.
      if (text === '.' || text === '..') throw new Error(`${name} cannot be "${text}".`);
      return text;
    });
    let { body } = (await tools.http_get!({ url, as: 'json' })) as { body: Json | undefined };
    for (const key of params.pick?.match(/[^.[\]]+/g) ?? []) {
      body = body !== null && Object.hasOwn(Object(body), key) ? (body as JsonObject)[key] : undefined;
      if (body === undefined) throw new Error(`The response has nothing at ${params.pick}.`);
    }
    return body;
  },
});

const scalar = z.union([z.string(), z.number(), z.boolean(), z.null()]);
const query = z.strictObject({
  where: z
    .array(
      z.strictObject({ field: z.string(), op: z.enum(['=', '!=', '<', '<=', '>', '>=', 'contains']), value: scalar }),
    )
    .default([]),
  groupBy: z.array(z.string()).default([]),
  aggregates: z
    .array(
      z
        .strictObject({
          as: z.string(),
          op: z.enum(['count', 'sum', 'mean', 'min', 'max']),
          field: z.string().optional(),
        })
        .refine(({ op, field }) => op === 'count' || field !== undefined, 'needs a field'),
    )
    .default([]),
  sortBy: z.string().optional(),
  descending: z.boolean().default(false),
  limit: z.int().positive().optional(),
});

async function runQuery(input: JsonObject, params: z.output<typeof query>, tools: GuestTools): Promise<JsonObject[]> {
  const { where, groupBy, aggregates, sortBy, descending, limit } = params;
  const all = (Array.isArray(input.rows) ? input.rows : await tools.read_table!(input)) as JsonObject[];
  const isEmpty = (cell: unknown): boolean => cell === undefined || cell === null || cell === '';
  const toNumber = (cell: unknown): number =>
    typeof cell === 'number'
      ? cell
      : /^\s*[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?\s*$/i.test(String(cell))
        ? Number(cell)
        : NaN;
  const numberIn = (row: JsonObject, field: string): number => {
    const number = toNumber(row[field]);
    if (Number.isFinite(number)) return number;
    const advice = Array.isArray(input.rows) ? '' : ` If it is an amount, pass numbers: ${JSON.stringify([field])}.`;
    throw new Error(`${field} holds ${JSON.stringify(row[field])}, which is not a number.${advice}`);
  };
  // In decimal, so that 0.1 and 0.2 make 0.3.
  const sumOver = (numbers: number[], divisor: number): number => {
    const byPower = new Map<number, bigint>();
    for (const number of numbers) {
      const [, whole, fraction, exponent] = /^(-?\d)\.?(\d*)e(.+)$/.exec(number.toExponential())!;
      const power = Number(exponent) - fraction!.length;
      byPower.set(power, (byPower.get(power) ?? 0n) + BigInt(whole! + fraction!));
    }
    // The spare places are for the division.
    const least = Math.min(...byPower.keys()) - 30;
    const sum = [...byPower].reduce((all, [power, digits]) => all + digits * 10n ** BigInt(power - least), 0n);
    return Number(`${sum / BigInt(divisor)}e${least}`);
  };
  const order = (a: unknown, b: unknown): number => (a === b ? 0 : (a as string) < (b as string) ? -1 : 1);
  const need = (rows: JsonObject[], field: string | undefined): void => {
    if (field === undefined || rows.length === 0 || rows.some((row) => Object.hasOwn(row, field))) return;
    throw new Error(`No row has the field ${field}. The first has: ${Object.keys(rows[0]!).join(', ')}.`);
  };
  for (const field of [...groupBy, ...[...where, ...aggregates].map((each) => each.field)]) need(all, field);

  let rows = all.filter((row) =>
    where.every(({ field, op, value }) => {
      if (isEmpty(row[field]) || isEmpty(value)) return op === (isEmpty(row[field]) === isEmpty(value) ? '=' : '!=');
      const text = String(row[field] as string);
      if (op === 'contains') return text.includes(String(value));
      const sign = typeof value === 'number' ? order(numberIn(row, field), value) : order(text, String(value));
      return { '=': sign === 0, '!=': sign !== 0, '<': sign < 0, '<=': sign <= 0, '>': sign > 0, '>=': sign >= 0 }[op];
    }),
  );
  if (groupBy.length + aggregates.length > 0) {
    const keyOf = (row: JsonObject): string => JSON.stringify(groupBy.map((field) => row[field]));
    rows = (groupBy.length > 0 ? [...Map.groupBy(rows, keyOf).values()] : [rows]).map((group) => {
      const totals = aggregates.map(({ as, op, field }): [string, Json] => {
        const filled = field === undefined ? group : group.filter((row) => !isEmpty(row[field]));
        if (op === 'count') return [as, filled.length];
        const numbers = filled.map((row) => numberIn(row, field!));
        if (numbers.length === 0) return [as, op === 'sum' ? 0 : null];
        if (op === 'min' || op === 'max') return [as, numbers.reduce((a, b) => Math[op](a, b))];
        return [as, sumOver(numbers, op === 'mean' ? numbers.length : 1)];
      });
      return Object.fromEntries([
        ...groupBy.map((field): [string, Json] => [field, group[0]![field] ?? null]),
        ...totals,
      ]);
    });
  }
  if (sortBy === undefined) return rows.slice(0, limit);
  need(rows, sortBy);
  const filled = rows.filter((row) => !isEmpty(row[sortBy]));
  // Sorted as text, "9,500" would come after "52,000".
  if (filled.every((row) => /^-?[$€£]?\d{1,3}(,?\d{3})*(\.\d+)?$/.test(String(row[sortBy] as string)))) {
    for (const row of filled) numberIn(row, sortBy);
  }
  const rank = filled.every((row) => !Number.isNaN(toNumber(row[sortBy]))) ? toNumber : String;
  filled.sort((a, b) => order(rank(a[sortBy]), rank(b[sortBy])) * (descending ? -1 : 1));
  return [...filled, ...rows.filter((row) => isEmpty(row[sortBy]))].slice(0, limit);
}

const rows = { type: 'array', items: { type: 'object' } };

const aggregateRows = defineTemplate({
  name: 'aggregate_rows',
  description: 'Takes { rows }, then filters, groups, aggregates and sorts them. Returns rows.',
  params: query,
  input: { type: 'object', properties: { rows }, required: ['rows'] },
  output: rows,
  run: runQuery,
});

const aggregateTable = defineTemplate({
  name: 'aggregate_table',
  description: 'Takes the { path } of a CSV, JSON or Excel file, then filters, groups, aggregates and sorts its rows.',
  params: query,
  // Any other field is an option that read_table has asked for, and read_table checks it.
  input: { type: 'object', properties: { path: { type: 'string' } }, required: ['path'] },
  output: rows,
  uses: ['read_table'],
  run: runQuery,
});

const pattern = z.string().refine(isPattern, 'is not a regular expression');

const extractFields = defineTemplate({
  name: 'extract_fields',
  description:
    'Takes { text } and returns an object with, for each field, the first group (or the whole) of its first match, ' +
    'or null. With `all`, a list of every match.',
  params: z.strictObject({
    fields: z
      .array(
        z.strictObject({
          name: z.string(),
          pattern,
          type: z.enum(['string', 'number']).default('string'),
          all: z.boolean().default(false),
        }),
      )
      .min(1),
    ignoreCase: z.boolean().default(false),
  }),
  input: { type: 'object', properties: { text: { type: 'string' } }, required: ['text'] },
  run(input, { fields, ignoreCase }) {
    const entries = fields.map(({ name, pattern, type, all }) => {
      const matches = [...(input.text as string).matchAll(new RegExp(pattern, ignoreCase ? 'gim' : 'gm'))];
      const values = matches.slice(0, all ? undefined : 1).map((match) => {
        const text = match[1] ?? match[0];
        if (type === 'string') return text;
        // A comma anywhere else may be a decimal mark, and guessing would change the amount.
        if (!/^\s*[-+]?(\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d+)?\s*$/.test(text)) {
          throw new Error(`${name} is ${JSON.stringify(text)}, which is not a number like 1234.5 or 1,234.5.`);
        }
        const number = Number(text.replaceAll(',', ''));
        if (Math.abs(number) <= Number.MAX_SAFE_INTEGER) return number;
        throw new Error(`${name} is ${text}, which a number cannot keep exactly. Give the field the type "string".`);
      });
      return [name, all ? values : (values[0] ?? null)];
    });
    return Object.fromEntries(entries);
  },
});

function isPattern(source: string): boolean {
  try {
    return Boolean(new RegExp(source));
  } catch {
    return false;
  }
}

export const BUILT_IN_TEMPLATES: Template[] = [fetchJson, aggregateRows, aggregateTable, extractFields];
