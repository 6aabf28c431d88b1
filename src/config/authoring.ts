/** The config's `authoring` key. */
import { z } from 'zod';
import { DEFAULT_QUARANTINE_AFTER } from '../tools/registry.ts';
import type { Template } from '../tools/templates.ts';

export const authoringOptions = z.strictObject({
  /** Yours, besides the built-in ones. One with a built-in's name replaces it. */
  templates: z
    .array(
      z.custom<Template>((value) => (value as Template | null)?.kind === 'template', {
        error: 'expected what defineTemplate() returns',
      }),
    )
    .refine((all) => new Set(all.map(({ name }) => name)).size === all.length, 'each template needs its own name')
    .default([]),
  /** `false` leaves reuse, compositions and templates. `'added'` also takes code from `tools add`. Default: true. */
  newCode: z.union([z.boolean(), z.literal('added')]).default(true),
  /** The static check only gives early feedback, so the sandbox holds without it. Default: true. */
  safetyCheck: z.boolean().default(true),
  /** How many blind cases to ask a model for. Default: 6. */
  blindCases: z.int().min(0).max(20).default(6),
  /** How often a failing draft goes back to the model. Default: 3. */
  maxRepairs: z.int().min(0).max(10).default(3),
  /** `always` asks a person before any version is registered. Default: `risky`. */
  review: z.enum(['risky', 'always']).default('risky'),
  /** Failures in a row, of a tool's own making, that quarantine it. Default: 3. */
  quarantineAfter: z.int().min(1).default(DEFAULT_QUARANTINE_AFTER),
});

export type AuthoringOptions = z.input<typeof authoringOptions>;
export type AuthoringConfig = z.output<typeof authoringOptions>;
