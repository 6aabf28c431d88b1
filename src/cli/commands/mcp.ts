import { stat } from 'node:fs/promises';
import type { Run } from '../../client.ts';
import { durationMs } from '../../domain/duration.ts';
import { DEFAULT_SCOPE } from '../../domain/run.ts';
import { openChannel, relay } from '../../mcp/channel.ts';
import { wrongUsage } from '../input.ts';
import { note } from '../output.ts';
import { routeOf, workOn } from '../routes.ts';
import { runOptionsOf, type RunFlags } from '../run-options.ts';
import { userName } from '../send.ts';
import type { Session } from '../session.ts';
import { demand, identify } from '../token.ts';

interface McpFlags extends RunFlags {
  project?: string;
  wait: string;
  ask?: boolean;
}

const MAX_WAIT_MS = 24 * 3_600_000;

export async function mcp(session: Session, flags: McpFlags): Promise<number | void> {
  // Stdout is the protocol's, so not even an error may be printed there as JSON.
  session.answered = true;
  const channel = openChannel();
  if (!channel) {
    const { project } = flags;
    if (project !== undefined && !(await stat(project).catch(() => undefined))?.isDirectory()) {
      throw wrongUsage(`--project must be a folder, and ${project} is not one.`);
    }
    if (process.stdin.isTTY) note('This speaks MCP on stdin and stdout. Have an MCP client start it; Ctrl-C stops it.');
    return relay(project, session.interrupted);
  }

  const waitMs = durationMs(flags.wait);
  if (!waitMs || waitMs > MAX_WAIT_MS) throw wrongUsage('--wait takes a duration of up to a day, such as "25s".');
  const caller = await identify(session, flags);
  const { scope = DEFAULT_SCOPE, context, tools, files, by } = await runOptionsOf(flags, caller);
  if (flags.ask) demand(caller, 'decide');

  const [{ serve }, { librariesOf }, config, client] = await Promise.all([
    import('../../mcp/server.ts'),
    import('../../sandbox/libraries.ts'),
    session.config(),
    session.client(),
  ]);
  const served = serve(channel, {
    client,
    ensureWorker: (run) => (run ? carry(session, run) : session.ensureWorker()),
    guard: (work) => session.guard(work),
    terms: { scope, context, tools, files, by, waitMs },
    askAs: flags.ask ? `${userName() ?? 'someone'} (MCP)` : undefined,
    libraries: librariesOf(config.sandbox?.libraries ?? []),
    warn: note,
  });
  await Promise.race([served, session.untilInterrupted()]);
  channel.destroy();
}

/** A run of another config is only watched: this server outlasts the process that serves it, and must not end with that. */
async function carry(session: Session, run: Run): Promise<void> {
  const route = await routeOf(session, run);
  if (route.other !== undefined && (await session.servedNow()).includes(route.queue)) return;
  await workOn(session, route, (own) => own.command('wait', run.id));
}
