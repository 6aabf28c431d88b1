/**
 * Which config may do a run's work on the embedded server: only the one that it began under.
 *
 * - A run that a command started is on the task queue of that command's config, which no other config polls.
 * - Every other run is on the shared queue, and begins under the config of the worker that opens it. One config at a
 *   time polls that queue, and it stays with that config while a run that began there is open.
 * - A run that began under no known config may be carried on by any.
 */
import { existsSync } from 'node:fs';
import { relative } from 'node:path';
import type { Run } from '../client.ts';
import { ToolwrightError } from '../domain/errors.ts';
import { hasFile, locateConfig, queueOfConfig } from '../local/known-configs.ts';
import type { LeaseOptions } from '../local/lease.ts';
import { wrongUsage } from './input.ts';
import { note } from './output.ts';
import type { Session } from './session.ts';

export interface Route {
  runId: string;
  queue: string;
  /** The label of the config that the run began under, when that is not this command's. */
  other?: string;
  /** The commands that this prints name the run's own config. */
  session: Session;
}

/** The command to give in place of this one, as `session` prints it. */
export type Instead = (session: Session) => string;

/** Who keeps this command off the shared queue: a live process, or else an open run. */
interface Holder {
  label: string;
  runId?: string;
}

export async function routeOf(session: Session, run: Run): Promise<Route> {
  const { address, taskQueue } = session.settings;
  const here = { runId: run.id, queue: taskQueue, session };
  if (address !== undefined) return here;
  const { configFile: label, adopted } = await run.summary();
  const queue = label === undefined || adopted ? taskQueue : queueOfConfig(taskQueue, label);
  const other = label === session.label ? undefined : label;
  return { ...here, queue, other, session: sessionFor(session, label) };
}

/** Prints the commands for a run that began under the config with this label. */
export function sessionFor(session: Session, label: string | undefined): Session {
  const isOwn = session.settings.address !== undefined || label === undefined || label === session.label;
  return isOwn ? session : session.under(label);
}

/** Makes sure that the run advances while this command lasts, or throws with the command that can do that. */
export async function workOn(session: Session, route: Route, instead: Instead): Promise<void> {
  if (session.settings.address !== undefined) return;
  const refuse = (holder: Holder | undefined): void => {
    if (holder === undefined) return;
    throw wrongUsage(
      `This config cannot do the work of run ${route.runId} yet: ${describeHold(session, holder)}. ` +
        `End that first, or if the run is meant for that config, use: ${instead(session.under(holder.label))}`,
    );
  };
  const isShared = route.queue === session.settings.taskQueue;
  // Such a run may have begun under any config, so it is not left to a process that has another than this command.
  if (isShared && route.other === undefined) refuse(liveHolder(session, await session.servedNow()));
  await session.ensureWorker(route.queue, async () => {
    if (route.other !== undefined) throw otherConfig(session, route, instead);
    if (isShared) refuse(await takeSharedQueue(session));
  });
}

/** For a command that stays. Resolves to the shared queue if its worker is to poll that too. */
export async function serveQueues(
  session: Session,
  options: Omit<LeaseOptions, 'home'> = {},
): Promise<string | undefined> {
  const [lease] = await Promise.all([session.lease({ ...options, serves: session.queue }), session.config()]);
  if (lease === undefined) return undefined;
  const { taskQueue } = session.settings;
  const holder = await takeSharedQueue(session);
  if (holder === undefined) return session.announce(taskQueue).then(() => taskQueue);
  note(
    `This takes no runs from the library or other Temporal clients: ${describeHold(session, holder)}. Restart it once that has ended.`,
    'yellow',
  );
  return undefined;
}

export function otherConfig(session: Session, route: Route, instead: Instead): ToolwrightError {
  const known = locateConfig(session.settings.home, route.other!);
  const began = `Run ${route.runId} began under ${nameOf(session, route.other!)}`;
  if (known && existsSync(hasFile(known) ? known.file : known.cwd)) {
    return wrongUsage(`${began}, and no other config may do its work. Use: ${instead(route.session)}`);
  }
  const advice = 'If its folder has moved, give this command there; otherwise put a config back in its place';
  return wrongUsage(`${began}, which is not there now, and no other config may do its work. ${advice}.`);
}

export function nameOf({ settings }: Session, label: string): string {
  const known = locateConfig(settings.home, label);
  if (known === undefined) return 'a config of another home';
  return hasFile(known) ? relative(process.cwd(), known.file) : `the defaults in ${known.cwd}`;
}

/** Keeps other configs off the shared queue until this command ends, unless one of them has it. */
async function takeSharedQueue(session: Session): Promise<Holder | undefined> {
  const open = await openSharedRuns(session);
  if (open.length > 0 && !open.some(({ label }) => label === session.label)) return open[0];
  const lease = await session.announce(holdPrefix(session) + session.label);
  const holder = liveHolder(session, lease.served);
  if (holder) await lease.release();
  return holder;
}

async function openSharedRuns(session: Session): Promise<Holder[]> {
  const client = await session.bareClient();
  const open: Holder[] = [];
  for (const status of ['running', 'waiting'] as const) {
    for (const { runId, configFile, adopted } of await client.runs({ status, limit: Number.MAX_SAFE_INTEGER })) {
      if (adopted) open.push({ label: configFile!, runId });
    }
  }
  return open;
}

/** A hold is announced among the served queues, because the keeper orders those and forgets a dead process's. */
function holdPrefix({ settings }: Session): string {
  return `${settings.taskQueue} held by `;
}

function liveHolder(session: Session, served: string[]): Holder | undefined {
  const prefix = holdPrefix(session);
  const label = served.find((each) => each.startsWith(prefix))?.slice(prefix.length);
  return label === undefined || label === session.label ? undefined : { label };
}

function describeHold(session: Session, { label, runId }: Holder): string {
  const holding = runId === undefined ? 'a command works on it' : `its run ${runId} is open`;
  return `the task queue "${session.settings.taskQueue}" stays with ${nameOf(session, label)} while ${holding}`;
}
