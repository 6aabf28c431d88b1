/** The `advance` activity: takes a program from its journal's head to its next pause, or to its end. */
import { dropCall } from '../calls/drop.ts';
import { failed, type Outcome } from '../domain/call.ts';
import type { Advance, Advanced, CallResult, HandedCall } from '../domain/program.ts';
import type { Wire } from '../domain/wire.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import { packResult, unpackOutcome } from '../runs/payloads.ts';
import { aloneIfLost, begin, outcomeOf } from './begin.ts';
import { Instance } from './instance.ts';
import { LiveProgram } from './live.ts';

const STOPPED = failed('cancelled', 'The program was stopped, because its run was cancelled or its caller had ended.');

export function advance(run: ActiveRun, request: Advance): Promise<Advanced> {
  return aloneIfLost((alone) => advanceOnce(run, request, alone));
}

async function advanceOnce(run: ActiveRun, request: Advance, alone: boolean): Promise<Advanced> {
  const { path, from, stop, room } = request;
  const began = Date.now();
  const parked = 'head' in from ? run.runtime.parking.take(parkingKey(run, path, from.head)) : undefined;
  const program = parked ?? (await revive(run, request, alone));
  if (!(program instanceof LiveProgram)) return ending(run, path, program);

  const { instance, dispatcher } = program;
  let kept = false;
  try {
    dispatcher.run = run;
    if (!stop && !instance.end) {
      if (!parked) dispatcher.add([...instance.calls.values()].filter(({ id }) => !instance.handed.has(id)));
      await receive(run, program, request.results);
      await program.drive({ room, signal: run.delivery.signal, mode: parked ? 'resumed' : 'fresh' });
    }
    const reads = dispatcher.takeSummaries();
    if (reads.length > 0) await run.emit({ type: 'program.read', path, reads, durationMs: Date.now() - began });
    if (instance.end || stop) return await ending(run, path, instance.end ? outcomeOf(instance.end) : STOPPED, program);

    const calls = await handOver(run, program, room);
    const head = await instance.save(run.store, run.execution);
    // Read last, because reads have gone on meanwhile, and one of them may now be a call for the workflow.
    const wakeAt = dispatcher.crash || (dispatcher.handovers.length > 0 && calls.length < room) ? 0 : program.wakeAt;
    const degradations = program.degradations.splice(0);
    kept = true;
    const where = run.runtime.parking.park(parkingKey(run, path, head), program);
    return { degradations, paused: { head, calls, wakeAt, parked: where } };
  } finally {
    if (!kept) program.dispose();
  }
}

function parkingKey({ execution }: ActiveRun, path: string, head: string): string {
  return `${execution}:${path}:${head}`;
}

/** Starts the program or replays it. One that cannot begin gives its outcome. */
async function revive(
  run: ActiveRun,
  { path, from, stop }: Advance,
  alone: boolean,
): Promise<LiveProgram | Outcome<Wire>> {
  const { blobs } = run.store;
  if ('head' in from) return new LiveProgram(run, path, await Instance.replay(run, from.head, alone));
  if (stop) return STOPPED;
  const { source, input, caller } = from.program;
  await run.emit({ type: 'program.started', path, tool: caller.made?.name });
  const code = await blobs.unpackValue<string>(source);
  const program = await begin(run, { path, code, input: await blobs.unpack(input), caller, durable: true }, alone);
  return program instanceof LiveProgram ? program : outcomeOf(program);
}

async function receive(run: ActiveRun, { dispatcher }: LiveProgram, results: CallResult[]): Promise<void> {
  for (const { id, at, outcome } of results) {
    const stored = outcome.status === 'done' ? outcome.value : undefined;
    const arrival = { id, at, stored, outcome: await unpackOutcome(run, outcome), fromWorkflow: true };
    dispatcher.arrivals.push(arrival);
  }
  dispatcher.arrivals.sort((a, b) => a.at - b.at);
}

async function handOver(run: ActiveRun, { instance, dispatcher }: LiveProgram, room: number): Promise<HandedCall[]> {
  const calls: HandedCall[] = [];
  for (const { request, first } of dispatcher.handovers.splice(0, room)) {
    instance.hand(request.id);
    calls.push({ id: request.id, tool: request.tool, args: await run.pack(request.args), first });
  }
  return calls;
}

async function ending(run: ActiveRun, path: string, outcome: Outcome<Wire>, program?: LiveProgram): Promise<Advanced> {
  program?.dispose();
  const { calls = [], handed, origin, unanswered, unfinished, logs = [] } = program?.instance ?? {};
  // The workflow withdraws the calls that it holds. These never reached it.
  for (const [id, { tool, args }] of calls) {
    if (handed!.has(id)) continue;
    const call = { path: `${path}/${id}`, tool, args, caller: origin!.caller };
    await dropCall(run, call, { status: 'withdrawn', failure: STOPPED });
  }
  const error = outcome.status === 'failed' ? outcome.error : undefined;
  await run.emit({ type: 'program.finished', path, tool: origin?.caller.made?.name, error });
  const ended = {
    outcome: await packResult(run, outcome),
    logs: await run.packValue(logs),
    unanswered,
    ...(unfinished !== undefined && { unfinished: true as const }),
  };
  return { degradations: program?.degradations ?? [], ended };
}
