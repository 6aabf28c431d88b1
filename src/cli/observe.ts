/** The options of `worker` that say how it is watched. */
import type { LogLevel } from '@temporalio/worker';
import type { WorkerOptions } from '../worker.ts';
import { wrongUsage } from './input.ts';
import { escaped, redirectNotes } from './output.ts';

export interface ObserveFlags {
  metrics?: string;
  logFormat: 'text' | 'json';
  logLevel: Lowercase<LogLevel>;
}

/** With JSON logs, all that this process then says on stderr is a log line. */
export async function observe(flags: ObserveFlags): Promise<Pick<WorkerOptions, 'logger' | 'metrics'>> {
  if (flags.logFormat === 'text') return { metrics: metricsAt(flags.metrics) };
  const { consoleFor, jsonLogger } = await import('../worker/telemetry/json-log.ts');
  const level = flags.logLevel.toUpperCase() as LogLevel;
  const logger = jsonLogger(level, (line) => process.stderr.write(`${escaped(line)}\n`));
  globalThis.console = consoleFor(logger);
  redirectNotes((text, style) => logger.log(style === 'red' ? 'ERROR' : style === 'yellow' ? 'WARN' : 'INFO', text));
  return { logger, metrics: metricsAt(flags.metrics) };
}

function metricsAt(address: string | undefined): WorkerOptions['metrics'] {
  if (!address) return undefined;
  const [, ipv6, host, port] = /^(?:\[([\da-f:]+)\]:|([\w.-]+):|:)?(\d+)$/i.exec(address.trim()) ?? [];
  if (Number(port) <= 65_535) return { host: ipv6 ?? host, port: Number(port) };
  throw wrongUsage(`--metrics and TOOLWRIGHT_METRICS take a port or HOST:PORT, such as 9464, and not "${address}".`);
}
