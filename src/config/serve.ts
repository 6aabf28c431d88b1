/** The config's `serve` key. */
import { z } from 'zod';
import { label } from '../domain/start.ts';

export const PERMISSIONS = ['start', 'decide'] as const;
export type Permission = (typeof PERMISSIONS)[number];

interface TokenOptions {
  /** At least 24 characters. Only `serve` and `dev` check it, so workers need not be given it. */
  secret: string | undefined;
  /** The only scopes that it may see and act in. Default: all. */
  scopes?: string[];
  /** What it may do besides reading: `start` and cancel runs, `decide` questions. Default: both. */
  can?: Permission[];
}

export interface ServeOptions {
  /** Default: `127.0.0.1`. */
  host?: string;
  /** 0 takes any free one. Default: 8234. */
  port?: number;
  /** By name. The name is recorded as `by` with each decision. */
  tokens?: Record<string, TokenOptions>;
  /** Where a browser finds Temporal's Web UI. Default: that of `dev`, or no links. */
  temporalUi?: string;
  /** The largest request, with its files. Default: 10. */
  maxBodyMb?: number;
}

const token = z.strictObject(
  {
    secret: z.string().trim().optional(),
    scopes: z.array(label).min(1, 'is empty; name a scope, or leave it out to allow all').optional(),
    can: z.array(z.enum(PERMISSIONS)).default([...PERMISSIONS]),
  },
  { error: ({ code }) => (code === 'invalid_type' ? 'expected { secret, scopes?, can? }' : undefined) },
);

export const serveOptions = z.strictObject({
  host: z.string().min(1).default('127.0.0.1'),
  port: z.int().min(0).max(65_535).optional(),
  tokens: z.record(label, token).default({}),
  temporalUi: z.url({ protocol: /^https?$/, error: 'expected an http or https address' }).optional(),
  maxBodyMb: z.number().positive().max(256).default(10),
});

export type ResolvedServeOptions = z.output<typeof serveOptions>;
