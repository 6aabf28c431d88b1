/** Logs for a collector: one JSON object a line, on stderr. */
import { Console } from 'node:console';
import { Writable } from 'node:stream';
import { DefaultLogger, type Logger, type LogLevel } from '@temporalio/worker';
import { stringify } from 'safe-stable-stringify';
import { credentials, Secrets } from '../../domain/secrets.ts';
import { isNoise } from '../temporal.ts';

export function jsonLogger(threshold: LogLevel, write: (line: string) => void): Logger {
  const secrets = new Secrets(credentials(Object.entries(process.env)));
  const plain = (_key: string, value: unknown): unknown => {
    if (value instanceof Error) return secrets.explain(value);
    return typeof value === 'string' ? secrets.hide(value) : value;
  };
  return new DefaultLogger(threshold, ({ level, message, timestampNanos, meta }) => {
    if (isNoise(message)) return;
    // Whoever has a task's token can complete that task. The options are a page of Temporal's settings.
    const { taskToken: _token, options: _options, ...fields }: Record<string, unknown> = meta ?? {};
    const time = new Date(Number(timestampNanos / 1_000_000n)).toISOString();
    write(stringify({ ...fields, time, level: level.toLowerCase(), message }, plain)!);
  });
}

/** For users' tools, so that what they print is a log line too. */
export function consoleFor(logger: Logger): Console {
  const stream = (level: LogLevel): Writable =>
    new Writable({
      write(chunk: Buffer, _encoding, done) {
        logger.log(level, chunk.toString().trimEnd(), { source: 'console' });
        done();
      },
    });
  return new Console(stream('INFO'), stream('WARN'));
}
