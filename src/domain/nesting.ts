/** How a made tool's failure reaches its caller, in a run and under test alike. */
import type { Failure } from './errors.ts';

export function tooDeep(name: string, nesting: number): Failure {
  const message = `Made tools call each other more than ${nesting} deep at ${name} (limits.nesting).`;
  return { code: 'limit_exceeded', message };
}

/** Its line and column are dropped, because they are not the caller's. */
export function failureIn(name: string, { line: _line, column: _column, ...error }: Failure): Failure {
  return { ...error, message: `In ${name}: ${error.message}` };
}
