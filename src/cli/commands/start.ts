import { jsonArgument, objectArgument, readText, schemaArgument } from '../input.ts';
import { launch, type StartFlags } from '../launch.ts';
import type { Session } from '../session.ts';

interface RunFlags extends StartFlags {
  instructions?: string;
  output?: string;
  continue?: string;
}

export async function run(session: Session, flags: RunFlags, task: string): Promise<number> {
  const { instructions, continue: continueFrom } = flags;
  const output = await schemaArgument(flags.output, '--output');
  return launch(session, flags, (client, options) =>
    client.run(task, { ...options, instructions, output, continueFrom }),
  );
}

export async function exec(session: Session, flags: StartFlags & { input?: string }, file: string): Promise<number> {
  const code = await readText(file);
  const input = flags.input === undefined ? undefined : await jsonArgument(flags.input, '--input');
  return launch(session, flags, (client, options) => client.exec(code, { ...options, input }));
}

export async function call(session: Session, flags: StartFlags, tool: string, json?: string): Promise<number> {
  const args = (await objectArgument(json, "The tool's input")) ?? {};
  return launch(session, flags, (client, options) => client.call(tool, args, options));
}
