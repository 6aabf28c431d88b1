import { constants } from 'node:os';

/** A terminal signals the whole process group and npm passes the signal on, so one Ctrl-C may arrive several times. */
const ECHO_MS = 500;

/** Aborts on SIGINT, SIGTERM or SIGHUP, with the exit code as its reason. A second signal ends the process at once. */
export function watchInterrupts(): AbortSignal {
  const controller = new AbortController();
  let first = Infinity;
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.on(name, () => {
      const exitCode = 128 + constants.signals[name];
      if (Date.now() - first > ECHO_MS) process.exit(exitCode);
      first = Math.min(first, Date.now());
      controller.abort(exitCode);
    });
  }
  return controller.signal;
}
