/** A script's timeout is the one thing that stops a regular expression, or a parser, on this thread. */
import { createContext, Script } from 'node:vm';

const script = new Script('work()');
const context = createContext({ work: undefined });

/** What `work` gives, or `undefined` if it took over `limitMs`. */
export function withinTime<T>(limitMs: number, work: () => T): T | undefined {
  context.work = work;
  try {
    return script.runInContext(context, { timeout: limitMs }) as T;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
    return undefined;
  } finally {
    context.work = undefined;
  }
}
