import { z } from 'zod';

export const tableOptions = z
  .object({
    numbers: z.array(z.string()).describe('Columns to return as numbers (null where empty)'),
    dates: z.array(z.string()).describe('Columns to return as ISO dates (null where empty)'),
    text: z.union([z.boolean(), z.array(z.string())]).describe('Columns to keep exactly as written, or true for all'),
    decimal: z.enum(['.', ',']),
    dateOrder: z.enum(['dmy', 'mdy', 'ymd']),
    sheet: z.string().describe('A sheet of a workbook, or the key of a list in JSON'),
    headerRow: z.int().min(0).describe('From 1; 0 for no header'),
    firstRow: z.int().min(1).describe('The first row of data'),
    lastRow: z.int().min(1),
    skipRows: z.array(z.int().min(1)),
    totals: z.enum(['drop', 'keep']).describe('For rows that total other rows'),
    ragged: z.boolean().describe('Accept rows with too few or too many cells'),
    mergedNumbers: z.enum(['once', 'repeat']),
    formulas: z.literal('saved').describe('Trust every saved result'),
    separator: z.string().min(1).max(4).describe('"none" for one column'),
    format: z.enum(['csv', 'json', 'jsonl', 'xlsx']),
    encoding: z.string().describe('Default: utf-8'),
  })
  .partial();

export type TableOptions = z.output<typeof tableOptions>;
