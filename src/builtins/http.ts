import { z } from 'zod';
import { duration } from '../tools/options.ts';
import type { HostTool } from '../tools/tool.ts';
import { builtin } from './builtin.ts';
import { allowedHost } from './hosts.ts';
import type { Resolver } from './request.ts';

/** The config's `http` key. */
export const httpOptions = z
  .strictObject({
    /** With none, there is no `http_get`. */
    allow: z.array(allowedHost).default([]),
    /** Of a response's body, once unpacked. */
    maxMb: z.number().positive().max(128).default(10),
    /** For one attempt, with its redirects and its body. */
    timeout: duration.prefault('30s'),
  })
  .prefault({});

/** `resolve` turns a host name into addresses. Default: the system's resolver. */
export function httpTools(options: z.output<typeof httpOptions>, resolve?: Resolver): HostTool[] {
  if (options.allow.length === 0) return [];
  return [
    builtin({
      name: 'http_get',
      description:
        `Fetch a URL with GET, from these hosts only: ${options.allow.map(({ host }) => host.text).join(', ')}. ` +
        'Credentials are added for you. A status other than 2xx is an error.',
      input: z.strictObject({
        url: z.string().max(8192),
        as: z
          .enum(['json', 'text', 'bytes'])
          .optional()
          .describe('Default: json when the server says so, otherwise text'),
        encoding: z.string().optional().describe('Default: as the server says, or utf-8'),
      }),
      output: z.object({
        url: z.string(),
        status: z.number(),
        headers: z.record(z.string(), z.string()),
        body: z.unknown(),
      }),
      network: true,
      timeout: `${options.timeout}ms`,
      async run(request, { signal }) {
        const { get } = await import('./request.ts');
        return get(request, options, signal, resolve);
      },
    }),
  ];
}
