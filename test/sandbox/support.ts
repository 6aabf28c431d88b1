import { afterAll } from '@jest/globals';
import { DEFAULT_LIMITS, type Limits } from '../../src/domain/limits.ts';
import { decodeValue, encodeValue } from '../../src/domain/wire.ts';
import { runToEnd, type RunToEnd } from '../../src/programs/driver.ts';
import { createSandbox } from '../../src/sandbox/sandbox.ts';
import type { SandboxOptions } from '../../src/sandbox/types.ts';

interface Options extends Pick<RunToEnd, 'sleeps' | 'signal' | 'depth'> {
  scope?: string;
  input?: unknown;
  limits?: Partial<Limits>;
  tools?: Record<string, (args) => unknown>;
}

/** A real sandbox that closes with the test file. Every program may call `echo`. */
export function useSandbox(options: Partial<SandboxOptions> = {}) {
  const sandbox = createSandbox({ libraries: [], resolveDir: import.meta.dirname, bubblewrap: 'auto', ...options });
  afterAll(() => sandbox.close());

  async function compile(source: string) {
    const compiled = await sandbox.compile(source, DEFAULT_LIMITS);
    if ('error' in compiled) throw new Error(compiled.error.message);
    return compiled.bundle;
  }

  async function run(source: string, { input, limits: changed, tools, ...rest }: Options = {}) {
    const limits = { ...DEFAULT_LIMITS, ...changed };
    const compiled = await sandbox.compile(source, limits);
    if ('error' in compiled) return { error: compiled.error, logs: [] };
    const known = new Map(Object.entries({ echo: (args) => args, ...tools }));
    const end = await runToEnd(sandbox, compiled.bundle, {
      scope: 'default',
      input: encodeValue(input),
      limits,
      ...rest,
      async answer({ tool: name, args }) {
        const tool = known.get(name);
        if (!tool)
          return {
            status: 'failed',
            error: { code: 'not_found', message: `No tool named ${name}.`, details: { name } },
          };
        return { status: 'done', value: encodeValue(await tool(decodeValue(args))) };
      },
    });
    return end.status === 'failed'
      ? { error: end.error, logs: end.logs }
      : { value: decodeValue(end.value), logs: end.logs, unfinished: end.unfinished };
  }

  /** What a program returns. Throws if it fails. */
  async function valueOf(source: string, options?: Options) {
    const { error, value } = await run(source, options);
    if (error) throw new Error(`${error.code} at ${error.line}:${error.column}: ${error.message}`);
    return value;
  }

  /** How a program fails. Throws if it returns. */
  async function errorOf(source: string, options?: Options) {
    const { error, value } = await run(source, options);
    if (!error) throw new Error(`The program returned ${JSON.stringify(value)}`);
    return error;
  }

  return { sandbox, compile, run, valueOf, errorOf };
}
