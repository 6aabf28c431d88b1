/** What every command that starts a run shares. */
import type { Client, Run, RunOptions } from '../client.ts';
import { ToolwrightError } from '../domain/errors.ts';
import { follow, type FollowOptions } from './follow.ts';
import { runOptionsOf, type RunFlags } from './input.ts';
import { note } from './output.ts';
import { nameOf, routeOf, workOn } from './routes.ts';
import { prepareOut, waitCommand } from './save-files.ts';
import type { Session } from './session.ts';

export interface StartFlags extends RunFlags, FollowOptions {
  id?: string;
  detach?: boolean;
}

/** Starts a run and, unless it is detached, follows it. Resolves to the exit code. */
export async function launch(
  session: Session,
  flags: StartFlags,
  start: (client: Client, options: RunOptions) => Promise<Run>,
): Promise<number> {
  const { id, detach } = flags;
  const options = await runOptionsOf(flags);
  await prepareOut(flags);

  const working = detach ? session.lease() : session.ensureWorker();
  const [client] = await Promise.all([session.client(), working]);
  const run = await start(client, { id, ...options });
  const route = await routeOf(session, run);
  if (run.attached) {
    if (route.other !== undefined) {
      const taken = `The id "${run.id}" belongs to a run that began under ${nameOf(session, route.other)}`;
      throw new ToolwrightError(
        'conflict',
        `${taken}; choose another, or see that run with: ${route.session.command('wait', run.id)}`,
      );
    }
    const { kind, title, startedAt, finishedAt } = await run.summary();
    note(`Nothing new was started: ${run.id} is the ${kind} run of ${startedAt} (${title}).`, 'yellow');
    if (!detach && finishedAt === undefined) await workOn(session, route, (own) => waitCommand(own, run.id, flags));
  }
  if (!detach) {
    note(`Run ${run.id}`, 'bold');
    return follow(session, run, flags);
  }

  session.answer({ runId: run.id }, run.id);
  const wait = session.command('wait', run.id);
  if (await session.isServed(route.queue)) note(`Follow it with: ${wait}`);
  else
    note(
      `The run is saved, but nothing stays running to work on it. It goes on under this config's "dev", or with: ${wait}`,
    );
  return 0;
}
