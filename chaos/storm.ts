/** Starts the planned runs a few at a time, with one fault after each few, and waits for them all. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client, Run, RunResult } from 'toolwright';
import type { Fleet } from './fleet.ts';
import { programOf, type Fault, type Plan, type PlannedRun } from './plan.ts';
import type { Service } from './service.ts';

export interface World {
  client: Client;
  fleet: Fleet;
  service: Service;
  /** Each resolves once its server is gone, with what brings it back. */
  crash: Record<'temporal' | 'postgres', () => Promise<() => Promise<void>>>;
  log: (line: string) => void;
}

const MOST_RUNS_AT_ONCE = 32;
/** With no run starting or finishing for this long, those that are left count as lost. Retries wait up to a minute. */
const STALL_MS = 180_000;
/** A trap that no write springs in this time is sprung anyway. */
const TRAP_MS = 10_000;
const OUTAGE_MS = { least: 500, most: 4000 };

export async function storm(plan: Plan, world: World, over: AbortSignal): Promise<Map<string, RunResult>> {
  const { client, fleet, log } = world;
  const results = new Map<string, RunResult>();
  let started = 0;
  let progressAt = Date.now();
  async function reached(condition: () => boolean): Promise<boolean> {
    while (!condition() && !over.aborted && Date.now() - progressAt < STALL_MS) await sleep(50);
    return condition() && !over.aborted;
  }

  /** As a careful user would: after any error, the same id again. */
  async function follow(run: PlannedRun): Promise<void> {
    while (!over.aborted && !results.has(run.id)) {
      try {
        results.set(run.id, await (await start(client, run)).result());
        progressAt = Date.now();
      } catch {
        await sleep(500);
      }
    }
  }

  for (const [index, fault] of [...plan.faults, undefined].entries()) {
    const due = Math.min(plan.runs.length, Math.ceil((plan.runs.length * (index + 1)) / (plan.faults.length || 1)));
    if (!(await reached(() => fleet.ready.length > 0 && started - results.size < MOST_RUNS_AT_ONCE))) return results;
    while (started < due) void follow(plan.runs[started++]!);
    progressAt = Date.now();
    if (!fault) break;
    const how = await inflict(fault, world, () => reached(() => fleet.ready.length > 0));
    log(`${index + 1}/${plan.faults.length} ${fault.target}, ${how}; ${results.size} of ${started} runs have finished`);
  }
  await reached(() => results.size === plan.runs.length);
  return results;
}

function start(client: Client, { id, kind, stages }: PlannedRun): Promise<Run> {
  if (kind === 'program') return client.exec(programOf(stages), { id });
  if (kind === 'agent') return client.run(JSON.stringify(stages), { id });
  const { tool, args } = stages[0]![0]!;
  return client.call(tool, args, { id });
}

const MOMENTS = {
  before: 'with a write received and not made',
  after: 'with a write made and not answered',
  answered: 'just after a write was answered',
  any: 'at a random moment',
};

/** Resolves, with when it struck, once a crashed server is back. */
async function inflict(
  fault: Fault,
  { fleet, service, crash }: World,
  hasWorker: () => Promise<boolean>,
): Promise<string> {
  const { target, moment, luck } = fault;
  let recover: (() => Promise<void>) | undefined;
  async function strike(pid?: number): Promise<void> {
    if (target !== 'worker') recover = await crash[target]();
    else if (!(await fleet.kill(pid)) && (await hasWorker())) {
      await fleet.kill(fleet.ready[Math.floor(luck * fleet.ready.length)]!.pid);
    }
  }

  let striking: Promise<void> | undefined;
  const sprung = Promise.withResolvers<void>();
  if (moment !== 'any') {
    const spring = (pid: number): Promise<void> => {
      sprung.resolve();
      return (striking = sleep(moment === 'answered' ? luck * 30 : 0).then(() => strike(pid)));
    };
    service.trap = { moment, spring };
  }
  await Promise.race([sprung.promise, sleep(moment === 'any' ? luck * 2000 : TRAP_MS)]);
  service.trap = undefined;
  await (striking ?? strike());
  if (recover) await sleep(OUTAGE_MS.least + luck * (OUTAGE_MS.most - OUTAGE_MS.least)).then(recover);
  return MOMENTS[striking ? moment : 'any'];
}
