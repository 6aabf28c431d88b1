/** What surrounds every command: its session, its errors and its exit code. */
import { dirname } from 'node:path';
import { inspect } from 'node:util';
import type { Command } from 'commander';
import { nearestConfig } from '../config/settings.ts';
import { messageOf, ToolwrightError, type Failure } from '../domain/errors.ts';
import { sentence } from '../domain/text.ts';
import { divertConsole, note, printJson } from './output.ts';
import { Session, type GlobalOptions } from './session.ts';

/** Gets the command's options, then its operands. Resolves to the exit code; nothing means 0. */
type Handler = (session: Session, options: object, ...operands: unknown[]) => Promise<number | void>;

export async function invoke(file: string, command: Command): Promise<number> {
  const options = command.optsWithGlobals<GlobalOptions>();
  divertConsole();
  const session = new Session(options);
  if (options.config === undefined) warnInSubfolder();
  try {
    const handlers = (await import(`./commands/${file}.js`)) as Record<string, Handler>;
    return (await handlers[command.name()]!(session, options, ...(command.processedArgs as unknown[]))) ?? 0;
  } catch (error) {
    const failure = failureOf(error);
    note(process.env.TOOLWRIGHT_DEBUG ? inspect(error) : failure.message, 'red');
    if (session.json && !session.answered) printJson({ error: failure });
    return failure.code === 'invalid_input' ? 2 : 1;
  } finally {
    await session.close();
  }
}

/** Each folder has its own config and runs, so from here the project would seem to have no tools and no runs. */
function warnInSubfolder(): void {
  const config = nearestConfig(process.cwd());
  if (config === undefined || dirname(config) === process.cwd()) return;
  note(`This folder has no config. To use the project in ${dirname(config)}, run the command there.`, 'yellow');
}

function failureOf(error: unknown): Failure {
  if (error instanceof ToolwrightError) return error.toFailure();
  return { code: 'unavailable', message: `${sentence(messageOf(error))} Set TOOLWRIGHT_DEBUG=1 to see the stack.` };
}
