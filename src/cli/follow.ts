/** Starting a run, and following it: live progress and its questions on stderr, then its result. */
import type { Client, Run, RunOptions } from '../client.ts';
import type { Answer, PendingApproval } from '../domain/approval.ts';
import { ToolwrightError } from '../domain/errors.ts';
import type { RunEvent } from '../domain/events.ts';
import { runOptionsOf, type RunFlags } from './input.ts';
import { note } from './output.ts';
import { ask, canAsk, describeQuestion } from './questions.ts';
import { reportResult } from './result.ts';
import { nameOf, routeOf, workOn, type Route } from './routes.ts';
import { prepareOut, waitCommand, type OutFlags } from './save-files.ts';
import type { Session } from './session.ts';
import { linesOf } from './timeline.ts';

interface FollowOptions extends OutFlags {
  /** Answers a question, or leaves it open. `signal` aborts when it is settled elsewhere. Default: ask a terminal. */
  answer?: (question: PendingApproval, signal: AbortSignal) => Promise<Answer | undefined>;
}

export interface StartFlags extends RunFlags, FollowOptions {
  id?: string;
  detach?: boolean;
}

/** A worker that is up opens a run well within this. */
const NO_WORKER_MS = 5000;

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
      const wait = route.session.command('wait', run.id);
      throw new ToolwrightError('conflict', `${taken}; choose another, or see that run with: ${wait}`);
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
  const unserved = `The run is saved, but nothing stays running to work on it. It goes on under this config's "dev"`;
  note((await session.isServed(route.queue)) ? `Follow it with: ${wait}` : `${unserved}, or with: ${wait}`);
  return 0;
}

/** Follows `run` to its end and prints its result. Resolves to the exit code. */
export async function follow(session: Session, run: Run, options: FollowOptions = {}): Promise<number> {
  const { interrupted } = session;
  const route = await routeOf(session, run);
  const questions = new Questions(session, route, options.answer ?? (canAsk() ? ask : undefined));
  const { address, taskQueue } = session.settings;
  const noWorker = `No worker has answered on the task queue "${taskQueue}" yet; one starts with "toolwright worker".`;
  const advice = address === undefined ? undefined : setTimeout(note, NO_WORKER_MS, noWorker, 'yellow');
  try {
    for await (const event of eventsOf(session, run)) {
      clearTimeout(advice);
      await questions.see(event);
    }
  } finally {
    clearTimeout(advice);
    await questions.close();
  }
  if (!interrupted.aborted) return reportResult(session, run, await session.guard(run.result()), options);

  const fate = (await session.isServed(route.queue)) ? 'goes on' : 'is paused, and nothing is lost';
  const wait = waitCommand(route.session, run.id, options);
  note(`Stopped following. The run ${fate}. Pick it up with: ${wait}`, 'yellow');
  session.answer({ runId: run.id, status: await run.status() }, '');
  return interrupted.reason as number;
}

/** The run's events, from the first. They end with the run, or on Ctrl-C. */
export async function* eventsOf(session: Session, run: Run): AsyncGenerator<RunEvent> {
  const stop = new AbortController();
  const signal = AbortSignal.any([stop.signal, session.interrupted]);
  const events = run.events({ signal })[Symbol.asyncIterator]();
  try {
    for (let next; !(next = await session.guard(events.next())).done;) yield next.value;
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    stop.abort();
  }
}

export function showProgress(event: RunEvent): void {
  for (const { text, style } of linesOf(event)) note(text, style);
}

/** Puts a run's open questions to a person one at a time, and holds progress back while a prompt is on the screen. */
class Questions {
  readonly #session: Session;
  readonly #route: Route;
  readonly #answer: FollowOptions['answer'];
  readonly #open = new Map<string, AbortController>();
  #held?: RunEvent[];
  #queue = Promise.resolve();

  constructor(session: Session, route: Route, answer: FollowOptions['answer']) {
    this.#session = session;
    this.#route = route;
    this.#answer = answer;
  }

  async see(event: RunEvent): Promise<void> {
    if (this.#held) this.#held.push(event);
    else showProgress(event);
    if (event.type === 'approval.settled') this.#open.get(event.approvalId)?.abort();
    if (event.type !== 'approval.requested') return;

    // The events start from the beginning, so this one may have been answered long ago.
    const waiting = await (await this.#session.bareClient()).approvals({ runId: this.#route.runId });
    const question = waiting.find(({ id }) => id === event.approval.id);
    if (question === undefined) return;
    const settled = new AbortController();
    this.#open.set(question.id, settled);
    this.#queue = this.#queue
      .then(() => this.#put(question, settled.signal))
      .catch((error: Error) => note(`The answer was not delivered: ${error.message}`, 'red'));
  }

  async close(): Promise<void> {
    for (const settled of this.#open.values()) settled.abort();
    await this.#queue;
  }

  async #put(question: PendingApproval, settled: AbortSignal): Promise<void> {
    if (settled.aborted) return;
    note(`\n${describeQuestion(this.#route.session, question)}\n`);
    if (this.#answer === undefined) return;
    const held = (this.#held = []);
    const answer = await this.#answer(question, settled).finally(() => (this.#held = undefined));
    held.forEach(showProgress);
    if (answer === undefined || settled.aborted) return;
    const verdict = await (await this.#session.bareClient()).decide(question.id, answer);
    if (verdict !== 'accepted') note(`That answer changed nothing: ${verdict.replace('_', ' ')}.`, 'yellow');
  }
}
