import { z } from 'zod';

export const tableOptions = z
  .object({
    numbers: z.array(z.string()).describe('Columns to return as numbers (null where empty)'),
    text: z.union([z.boolean(), z.array(z.string())]).describe('Columns to keep exactly as written, or true for all'),
    decimal: z.enum(['.', ',']),
    sheet: z.string().describe('A sheet of a workbook, or the key of a list in JSON'),
    headerRow: z.int().min(0).describe('From 1; 0 for no header'),
    firstRow: z.int().min(1).describe('The first row of data'),
    lastRow: z.int().min(1),
    ragged: z.boolean().describe('Accept rows with too few or too many cells'),
    separator: z.string().min(1).max(4),
    format: z.enum(['csv', 'json', 'jsonl', 'xlsx']),
    encoding: z.string().describe('Default: utf-8'),
  })
  .partial();

export type TableOptions = z.output<typeof tableOptions>;
