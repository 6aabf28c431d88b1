/** What the config may say about an MCP server and its tools. */
import { z } from 'zod';
import { hostToolOptions, type ToolDefinition } from '../define.ts';
import { duration, envValue, headerOptions } from '../options.ts';

/** Checked here, and parsed by `defineTool`. */
const durationText = z.string().refine((text) => duration.safeParse(text).success, {
  error: 'expected a duration with a unit, such as "30s"',
});

/** As in `defineTool`, and `trustErrors` as on the server. What `defineTool` would convert or fill in is left as given. */
const overrides = hostToolOptions
  .omit({ input: true, output: true, run: true, fetchOnly: true })
  .extend({
    network: z.boolean(),
    trustErrors: z.boolean(),
    timeout: durationText,
    rateLimit: z.strictObject({ max: z.int().min(1), per: durationText }),
    undo: z.custom<NonNullable<ToolDefinition['undo']>>((undo) => hostToolOptions.shape.undo.safeParse(undo).success, {
      error: 'expected a function, or { run, … }',
    }),
    retry: z
      .strictObject({ maxAttempts: z.int().min(1), initialInterval: durationText, maxInterval: durationText })
      .partial(),
    version: z.union([z.string(), z.number()]),
  })
  .partial();

const server = z
  .strictObject({
    /** Accepted so that an entry can be pasted from another client. `command` or `url` decides. */
    type: z.enum(['stdio', 'http', 'streamable-http']).optional(),
    command: z.string().min(1).optional(),
    args: z.array(z.string()).default([]),
    /** The server gets these and a few basics such as PATH, never the worker's whole environment. */
    env: z.record(z.string(), envValue).default({}),
    /** Default: the config's folder. */
    cwd: z.string().optional(),
    url: z
      .url({ protocol: /^https?$/, error: 'expected an http or https URL' })
      .refine((url) => !URL.parse(url)?.username && !URL.parse(url)?.password, 'put credentials in headers')
      .optional(),
    headers: headerOptions.default({}),
    /** The tools to offer, by the server's names for them; `*` matches anything. Default: all. */
    include: z.array(z.string()).optional(),
    /** Believe what the server says of its tools: read-only, not destructive, idempotent, closed world. */
    trustAnnotations: z.boolean().default(false),
    /** Believe that a write which the server reports as failed changed nothing. */
    trustErrors: z.boolean().default(false),
    /** For one call. */
    timeout: durationText.default('60s'),
    /** For starting the server and listing its tools. */
    connectTimeout: duration.prefault('30s'),
    tools: z.record(z.string(), overrides).default({}),
  })
  .refine(({ command, url }) => (command === undefined) !== (url === undefined), 'expected either command or url');

/** The config's `mcpServers` key. */
export const mcpServersOptions = z
  .record(z.string(), server)
  .superRefine((servers, ctx) => {
    const prefixes = new Set<string>();
    for (const [name, { tools }] of Object.entries(servers)) {
      const prefix = identifierOf(name);
      // With no "__" in a prefix, the tools of two servers cannot get one name.
      if (!/^(?=.{1,32}$)[A-Za-z][A-Za-z\d]*(_[A-Za-z\d]+)*$/.test(prefix)) {
        const message = 'expected a name of up to 32 letters and digits, such as "github" or "billing-eu"';
        ctx.addIssue({ code: 'custom', path: [name], message });
      } else if (prefixes.has(prefix)) {
        ctx.addIssue({ code: 'custom', path: [name], message: `another server's tools also start with ${prefix}__` });
      }
      prefixes.add(prefix);
      for (const [tool, own] of Object.entries(tools)) {
        // The catalog asks the servers only for names with a prefix.
        if (own.name === undefined || own.name.startsWith(`${prefix}__`)) continue;
        const message = `expected a name that starts with ${prefix}__`;
        ctx.addIssue({ code: 'custom', path: [name, 'tools', tool, 'name'], message });
      }
    }
  })
  .default({});

export type McpServersOptions = z.output<typeof mcpServersOptions>;
export type ServerOptions = z.output<typeof server>;

/** A server's or a tool's name as it stands in the catalog's names. */
export function identifierOf(name: string): string {
  return name.replaceAll(/\W/g, '_');
}
