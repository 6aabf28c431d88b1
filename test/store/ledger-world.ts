/**
 * Two jobs, their workers, a service and a person, acting on a real ledger in an order that `choose` decides. After each
 * step the ledger must agree with the model, and with the service's own record.
 */
import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import * as real from '../../src/calls/ledger.ts';
import { Ledger } from '../../src/store/ledger.ts';
import type { Db } from '../../src/store/tables.ts';
import { hasHappened, isOpen, isSpent, Model, TRANSITIONS, type Call, type Delivery } from './ledger-model.ts';

const TIMEOUT_MS = 1000;
const PAST_EVERY_DEADLINE_MS = 60_000;
const MOST_WRITES = 4;
const DRAWS_A_STEP = 12;

/** A request, as its service keeps it. `family` is its key in the first generation. */
interface Request {
  id: string;
  key: string;
  family: string;
  strategy: string | null;
  state: 'accepted' | 'done' | 'failed';
  /** The ledger has been told of its success. */
  isHeard?: boolean;
}

interface Attempt {
  key: string;
  delivery: Delivery;
  sent: real.Sent;
  /** `null` when the service refused it. */
  request?: Request | null;
  /** Its worker has stopped waiting for it, though its code goes on. */
  hasTimedOut?: boolean;
  /** Its worker sleeps until another delivery has its key. */
  isFrozen?: boolean;
}

/** A call, as its workflow knows it. */
interface Progress extends Call {
  activity: number;
  strategy: string | null;
  lastSent: number;
  reused?: string;
  isAnswered?: boolean;
}

class World {
  now = Date.now();
  readonly story: string[] = [];
  readonly #model = new Model();
  readonly #statuses = new Map<string, string>();
  readonly #calls: Progress[] = [];
  /** Each tries again and again, until it is let through, in place of the many that might have stalled. */
  #stalled: { delivery: Delivery; key?: string }[] = [];
  readonly #attempts: Attempt[] = [];
  readonly #requests: Request[] = [];
  readonly #webhooks: { request: Request; happened: boolean }[] = [];
  readonly #questions: { key: string; asked: Delivery }[] = [];
  /** The families of which the ledger was told "not happened" when one might still land. */
  readonly #misled = new Set<string>();
  /** Those that a person has said happened. */
  readonly #vouched = new Set<string>();
  /** The keys whose service has told the ledger that they failed. */
  readonly #toldFailed = new Set<string>();
  /** For each resumed run, the earlier writes that none of its calls has been given. */
  readonly #unmatched = new Map<string, Set<string>>();
  readonly #jobs: string[][];
  readonly #idempotent: (string | null)[];
  readonly #habits = new Map<string, unknown>();
  readonly #db: Db;
  readonly #ledger: Ledger;
  readonly #choose: (count: number) => number;
  readonly #reached: Set<string>;
  readonly #name: string;
  #count = 0;

  /** `name` keeps its keys apart from those of other worlds. It adds what it comes upon to `reached`. */
  constructor(db: Db, name: string, choose: (count: number) => number, reached: Set<string>) {
    [this.#db, this.#name, this.#choose, this.#reached] = [db, name, choose, reached];
    this.#ledger = new Ledger(db);
    this.#jobs = [[`${name}a`], [`${name}b`]];
    this.#idempotent = ['first', 'second', null].filter(() => choose(2));
  }

  async step(): Promise<void> {
    const entries = [...this.#model.entries];
    const keysOf = (status: string, among = entries) =>
      among.filter(([, entry]) => entry.status === status).map(([key]) => key);
    const writes = this.#calls.filter(({ undoes }) => !undoes);
    const written = entries.filter(([, { holder }]) => !holder.call.undoes);
    const undoable = keysOf('done', written);
    const awake = this.#attempts.filter(
      ({ key, delivery, isFrozen }) => !isFrozen || this.#model.entries.get(key)!.holder !== delivery,
    );
    const unfinished = this.#requests.filter(({ state }) => state !== 'done');
    const unanswered = this.#calls.filter((call) => !call.isAnswered);
    // A question may be answered long after its attempt has made way for another.
    const unsettled = this.#questions.filter(({ key }) => isOpen(this.#model.entries.get(key)));
    const on = <T>(weight: number, items: T[], act: (item: T) => unknown) =>
      Array.from({ length: items.length > 0 ? weight : 0 }, () => () => act(this.#pick(items)));

    await this.#pick([
      ...on(writes.length < MOST_WRITES ? 1 : 0, this.#jobs, (job) => this.#call(job)),
      ...on(3, unanswered, (call) => this.#deliver(call)),
      ...on(1, this.#calls, (call) => this.#deliver(call)),
      ...on(1, this.#calls, (call) => this.#drop(call)),
      ...on(2, this.#stalled, ({ delivery, key }) => this.#claim(delivery, key)),
      ...on(5, awake, (attempt) => this.#carryOn(attempt)),
      ...on(3, unfinished, (request) => this.#finish(request)),
      ...on(2, this.#webhooks, (webhook) => this.#complete(webhook)),
      ...on(4, unsettled, (question) => this.#settle(question)),
      ...on(1, keysOf('pending'), (key) => this.#expire(key)),
      ...on(1, entries, () => this.#wait()),
      ...on(1, undoable, (key) => this.#undo(this.#choose(4) ? key : this.#pick(written)[0])),
      ...on(1, undoable, (key) => this.#resume(key)),
    ])();
    await this.#compare();
    this.#audit();
  }

  #call(job: string[], args = this.#tend(['x', 'x', 'y', 'own', 'own'])): Promise<void> {
    const hasOwnKey = args === 'own';
    const path = `${this.#name}c${this.#calls.length}`;
    const first = hasOwnKey ? `${this.#name}own` : path;
    return this.#begin({ root: job[0]!, execution: job.at(-1)!, path, args, first, hasOwnKey }, 'first');
  }

  #undo(key: string): Promise<void> {
    const { root } = this.#model.entries.get(key)!.holder.call;
    const [path, first] = [`${this.#name}u${this.#calls.length}`, `undo-${key}`];
    return this.#begin({ root, execution: path, path, args: first, first, hasOwnKey: false, undoes: key }, null);
  }

  #begin(call: Omit<Call, 'isApproved'>, strategy: string | null): Promise<void> {
    this.#calls.push({ ...call, isApproved: call.undoes !== undefined, activity: 0, strategy, lastSent: 0 });
    return this.#deliver(this.#calls.at(-1)!);
  }

  /** The job that made this write is resumed, or goes on if it has been, and asks for it again. */
  async #resume(key: string): Promise<void> {
    const { root, args } = this.#model.entries.get(key)!.holder.call;
    const job = this.#jobs.find(([first]) => first === root)!;
    if (job.length === 1 || this.#choose(4) === 0) {
      const execution = `${root}${job.length}`;
      const done = (await this.#ledger.madeBy(job)).filter(({ status }) => status === 'done');
      await real.inherit(this.#ledger, { execution, root }, job, done);
      this.#unmatched.set(execution, new Set(done.map((write) => write.key)));
      this.#tell(`${execution} resumes ${job.at(-1)}`);
      job.push(execution);
    }
    await this.#call(job, args);
  }

  /** Whatever the ledger last said, since it must be safe whatever the workflow has heard. */
  async #deliver(call: Progress): Promise<void> {
    const how = this.#tend(['redelivery', 'retry', 'retry', 'fallback']);
    if (how !== 'redelivery') call.activity++;
    if (how === 'fallback' && call.strategy) call.strategy = 'second';
    if (await this.#reuse(call)) return;
    const delivery = this.#deliveryOf(call);
    if (this.#tend(['claims', 'claims', 'stalls']) === 'claims') return this.#claim(delivery);
    this.#stalled.push({ delivery, key: this.#choose(3) ? undefined : await this.#keyOf(delivery) });
    this.#tell(`${nameOf(delivery)} stalls`);
    if (this.#choose(4) > 0) await this.#claim(this.#deliveryOf(call));
  }

  async #reuse(call: Progress): Promise<boolean> {
    const unmatched = this.#unmatched.get(call.execution);
    if (!unmatched) return false;
    const claimant = claimantOf(this.#deliveryOf(call), call.path);
    const row = await real.reuse(this.#ledger, claimant, lineOf(call, call.path));
    const same = [...unmatched].filter((key) => {
      const { status, holder } = this.#model.entries.get(key)!;
      return status === 'done' && holder.call.args === call.args;
    });
    const allowed = call.reused ? [call.reused] : same.length > 0 ? same : [undefined];
    assert(allowed.includes(row?.key), `${call.path} was given ${row?.key}, and not ${allowed.join(' or ')}`);
    if (!row) return false;
    unmatched.delete(row.key);
    Object.assign(call, { reused: row.key, isAnswered: true });
    this.#tell(`${call.path} reuses ${row.key}`, 'a write is reused');
    return true;
  }

  async #claim(delivery: Delivery, oldKey?: string): Promise<void> {
    const { strategy, idempotent } = delivery;
    const call = delivery.call as Progress;
    const key = oldKey ?? (await this.#keyOf(delivery));
    const objections = ({ identical }: real.History) => (identical ? [{ text: 'Again?', ground: 'identical' }] : []);
    const tool = { strategy, idempotent, timeoutMs: TIMEOUT_MS, repeatable: false, cost: 0, hasCeiling: false };
    const terms = { ...tool, line: lineOf(call, key), objections: call.isApproved ? undefined : objections };
    const claimed = await real.claim(this.#ledger, claimantOf(delivery, key), terms).catch(asSuperseded);
    const entry = this.#model.entries.get(key);
    const { verdict } = claimed;
    this.#tell(`${nameOf(delivery)} claims ${key}: ${verdict}`, `a claim is told ${verdict}`);
    assert.equal(verdict, this.#model.claim(key, delivery));
    if (verdict === 'ask') call.isApproved = true;
    call.isAnswered = verdict === 'recorded';
    if (verdict === 'recorded' && !entry) this.#reached.add('an undo finds that its write is not done');
    if (
      verdict === 'superseded' &&
      !oldKey &&
      entry!.status === 'failed' &&
      isSpent(entry) &&
      entry!.strategy !== strategy
    )
      this.#reached.add("a stale delivery finds its fallback's key spent");
    if (verdict !== 'send') return;

    assert(!this.#toldFailed.has(key), 'A key is sent again after its service has said that it failed');
    // A key that calls share remembers only the deliveries of the call that has it.
    const isShared = call.hasOwnKey || call.undoes !== undefined;
    assert(isShared || delivery.number > call.lastSent, 'A stale delivery sends after a later one');
    call.lastSent = delivery.number;
    this.#stalled = this.#stalled.filter((stalled) => stalled.delivery !== delivery);
    if (key !== call.first) this.#reached.add(`${call.undoes ? 'an undo' : 'a write'} has a new key`);
    this.#attempts.push({ key, delivery, sent: { row: claimed.row, idempotent } });
  }

  async #drop(call: Progress): Promise<void> {
    call.activity++;
    const delivery = { ...this.#deliveryOf(call), strategy: null };
    const key = await this.#keyOf(delivery);
    await real.drop(this.#ledger, claimantOf(delivery, key), { ...lineOf(call, key), status: 'withdrawn' });
    this.#model.drop(key, delivery);
    this.#tell(`${call.path} drops ${key}`);
  }

  async #carryOn(attempt: Attempt): Promise<void> {
    const { key, delivery, sent } = attempt;
    const how = this.#tend([
      'arrives',
      'freezes',
      'crashes',
      'times out',
      'times out',
      'returns',
      'returns',
      'returns',
    ]);
    if (attempt.request === undefined && (how === 'arrives' || how === 'returns' || this.#choose(2)))
      attempt.request = this.#serve(attempt);
    const { request, hasTimedOut } = attempt;
    this.#tell(`${nameOf(delivery)} ${how}: ${request === null ? 'refused' : (request?.state ?? 'not sent yet')}`);
    if (how === 'freezes') attempt.isFrozen = true;
    if (how === 'arrives' || how === 'freezes') return;
    if (how === 'times out' && !hasTimedOut) return this.#recordFault(attempt, false);
    this.#attempts.splice(this.#attempts.indexOf(attempt), 1);
    if (how !== 'returns') return;

    if (request?.state === 'done') {
      const result = `returned ${request.id}`;
      const { status, strategy } = this.#model.entries.get(key)!;
      if (status === 'pending') this.#reached.add('a late success ends a pending write');
      if (strategy !== delivery.strategy && status !== 'done' && status !== 'undone')
        this.#reached.add('a late success ends a fallback');
      assert.equal(await real.succeed(this.#ledger, sent, result), this.#model.succeed(key, delivery, result));
      request.isHeard = true;
    } else if (request) {
      assert.equal((await real.pend(this.#ledger, sent, TIMEOUT_MS)).conflict, this.#model.pend(key, delivery));
    } else if (!hasTimedOut) await this.#recordFault(attempt, true);
  }

  async #recordFault(attempt: Attempt, isDefinite: boolean): Promise<void> {
    const { key, delivery, sent } = attempt;
    const both = (got: boolean, wanted: boolean) => (assert.equal(got, wanted), got);
    attempt.hasTimedOut = true;
    if (isDefinite && both(await real.fail(this.#ledger, sent), this.#model.fail(key, delivery))) return;
    const isRetried = delivery.idempotent && this.#choose(4) > 0;
    if (isRetried && both(await real.retry(this.#ledger, sent, TIMEOUT_MS), this.#model.retry(key, delivery))) return;
    both((await real.doubt(this.#ledger, sent, !isDefinite)).conflict, this.#model.doubt(key, delivery, !isDefinite));
  }

  /** Each strategy has a service of its own. Only an idempotent one answers from memory. */
  #serve({ key, delivery: { call, strategy, idempotent } }: Attempt): Request | null {
    const known = this.#requests.find((request) => request.key === key && request.strategy === strategy);
    if (known && idempotent) return known;
    const state = this.#tend([null, 'done', 'accepted', 'accepted'] as const);
    if (state) this.#requests.push({ id: `r${this.#requests.length}`, key, family: call.first, strategy, state });
    return state && this.#requests.at(-1)!;
  }

  /** The service ends a request that it had accepted. Now and then, one that it has said failed goes through. */
  async #finish(request: Request): Promise<void> {
    if (request.state === 'failed') {
      if (this.#choose(4) > 0) return;
      this.#misled.add(request.family);
    }
    const happened = request.state === 'failed' || this.#tend([true, false]);
    request.state = happened ? 'done' : 'failed';
    this.#tell(`the service makes ${request.id} of ${request.key} ${request.state}`);
    this.#webhooks.push({ request, happened });
    if (this.#choose(3) > 0) await this.#complete({ request, happened });
  }

  /** A webhook may come at any time after it is sent, and any number of times. */
  async #complete({ request, happened }: { request: Request; happened: boolean }): Promise<void> {
    const { key, id } = request;
    const { verdict } = await real.complete(this.#ledger, key, { happened, receipt: happened ? id : 'error' });
    this.#tell(`a webhook says that ${id} of ${key} ${happened ? 'is done' : 'failed'}`, `a completion is ${verdict}`);
    assert.equal(verdict, this.#model.complete(key, happened ? id : undefined));
    if (happened) request.isHeard = true;
    else this.#toldFailed.add(key);
  }

  /** The person tells what the service's record says now. They cannot see what is still on its way. */
  async #settle({ key, asked }: { key: string; asked: Delivery }): Promise<void> {
    if (this.#choose(2)) this.#wait();
    const entry = this.#model.entries.get(key)!;
    const requests = this.#requests.filter((request) => request.key === key);
    const result = requests.find(({ state }) => state === 'done')?.id;
    await real.settle(this.#ledger, { key, token: tokenOf(asked) }, result ? { result } : { asOf: this.now });
    this.#model.settle(key, asked, result);
    this.#tell(`a person says that ${nameOf(asked)} of ${key} ${result ? 'happened' : 'did not happen'}`);
    // Nobody can tell whose success they saw, so later word of one may be of the same.
    if (entry.status === 'done' && entry.holder === asked) this.#vouched.add(asked.call.first);
    const mayLand =
      requests.some(({ state }) => state === 'accepted') ||
      this.#attempts.some((attempt) => attempt.key === key && attempt.request === undefined);
    if (entry.status === 'failed' && mayLand) this.#misled.add(asked.call.first);
  }

  async #expire(key: string): Promise<void> {
    if (this.#choose(2)) this.#wait();
    await real.expire(this.#ledger, key);
    this.#model.expire(key);
    this.#tell(`${key} is checked for expiry`);
  }

  #wait(): void {
    this.now += PAST_EVERY_DEADLINE_MS;
    this.#model.outwaitEveryDeadline();
    this.#tell('time passes');
  }

  async #compare(): Promise<void> {
    const roots = this.#jobs.map(([root]) => root!);
    const rows = await this.#db.selectFrom('ledger').selectAll().where('root', 'in', roots).execute();
    assert.equal(rows.length, this.#model.entries.size);
    for (const [key, entry] of this.#model.entries) {
      const row = rows.find((each) => each.key === key)!;
      const { status, holder, strategy, result, conflict = false } = entry;
      const made = hasHappened(entry) && { result };
      const wanted = { key, status, strategy, token: tokenOf(holder), conflict: Number(conflict), ...made };
      assert.deepEqual(Object.fromEntries(Object.keys(wanted).map((name) => [name, row[name as 'key']])), wanted);

      const before = this.#statuses.get(key) ?? 'none';
      if (before === row.status) continue;
      this.#statuses.set(key, row.status);
      const transition = `${before} → ${row.status}`;
      assert(TRANSITIONS.includes(transition), `${key} went ${transition}`);
      this.#reached.add(transition);
      if (holder.call.undoes) this.#reached.add(`an undo is ${status}`);
      if (status === 'unknown') this.#questions.push({ key, asked: holder });
      if (before === 'pending' && status !== 'unknown')
        assert(await this.#ledger.completions.isUnannounced(key), `Nobody who waits for ${key} will be woken`);
    }
  }

  /** Holds the ledger, which is by now the same as the model, to what the service has really done. */
  #audit(): void {
    const effects = this.#requests.filter(({ state }) => state === 'done');
    const entries = [...this.#model.entries];
    for (const [key, entry] of entries) {
      const hasEffect = effects.some((effect) => effect.key === key);
      if (hasHappened(entry)) assert(hasEffect, `${key} is ${entry.status}, but its service never did it`);
      if (entry.status === 'failed' && hasEffect)
        assert(this.#misled.has(entry.holder.call.first), `${key} is failed, but its service did it`);
      assert.equal(entry.status === 'undone', this.#model.undosOf(key).some(hasHappened), `Is ${key} undone?`);
    }
    for (const [family, all] of Map.groupBy(effects, (effect) => effect.family)) {
      const own = entries.filter(([, { holder }]) => holder.call.first === family).map(([, entry]) => entry);
      const undone = own.filter(({ status }) => status === 'undone').length;
      if (all.length - undone < 2) continue;
      assert(this.#misled.has(family), `${family} took effect twice, though the ledger was told only the truth`);
      if (own.some(({ conflict }) => conflict)) this.#reached.add('a second effect is flagged');
      else
        assert(
          this.#vouched.has(family) || !all.every(({ isHeard }) => isHeard),
          `${family} took effect twice, and has no conflict`,
        );
    }
  }

  /** As the call path finds it. */
  async #keyOf(delivery: Delivery): Promise<string> {
    const { call, strategy } = delivery;
    const begun = await this.#ledger.begunBy(call.path);
    const key = begun?.key ?? (await real.liveKey(this.#ledger, claimantOf(delivery, call.first), strategy));
    const entry = this.#model.entries.get(key);
    assert(begun || !isSpent(entry) || entry!.holder.call === call, `${call.path} is given another call's spent key`);
    return key;
  }

  #deliveryOf(call: Progress): Delivery {
    const { activity, strategy } = call;
    return { call, activity, number: ++this.#count, strategy, idempotent: this.#idempotent.includes(strategy) };
  }

  #pick<T>(items: readonly T[]): T {
    return items[this.#choose(items.length)]!;
  }

  /** Half of the time it gives this world's habit. So what takes a run of bad luck comes up too. */
  #tend<T>(items: readonly T[]): T {
    const name = items.join();
    if (!this.#habits.has(name)) this.#habits.set(name, this.#pick(items));
    return this.#choose(2) ? (this.#habits.get(name) as T) : this.#pick(items);
  }

  #tell(event: string, reached?: string): void {
    this.story.push(event);
    if (reached) this.#reached.add(reached);
  }
}

const tokenOf = ({ call, activity, number }: Delivery) => `${call.execution}:${activity}:${number}`;
const nameOf = ({ call, activity, number, strategy, idempotent }: Delivery) =>
  `${call.path}:${activity}:${number}${strategy ? ` via ${strategy}` : ''}${idempotent ? ' (idempotent)' : ''}`;
const toolOf = ({ undoes }: Call) => (undoes ? 'undo:pay' : 'pay');
const lineOf = (call: Call, key: string) => {
  return { callKey: call.path, key, path: call.path, tool: toolOf(call), args: { value: call.args } };
};

function asSuperseded(error: { code?: string }) {
  if (error.code !== 'unavailable') throw error;
  return { verdict: 'superseded' } as const;
}

function claimantOf(delivery: Delivery, key: string): real.Claimant {
  const { root, execution, path, args, hasOwnKey, undoes } = delivery.call;
  const hashes = { args_hash: args, raw_hash: args, essence_hash: args };
  const place = { root, execution, path, caller: 'caller', epoch: 1, step: 1 };
  const tool = toolOf(delivery.call);
  return { key, tool, ...place, ...hashes, own_key: Number(hasOwnKey), token: tokenOf(delivery), undoes };
}

/** Plays the sequence that `seed` decides, on its own clock. A failure tells the story up to it. */
export async function play(db: Db, seed: number, steps: number, reached: Set<string>): Promise<void> {
  const draws = await fc.sample(fc.noBias(fc.nat()), { seed, numRuns: steps * DRAWS_A_STEP });
  const world = new World(db, `s${seed}`, (count) => draws.pop()! % count, reached);
  const { now } = Date;
  Date.now = () => world.now;
  try {
    for (let step = 0; step < steps; step++) await world.step();
  } catch (error) {
    throw new Error(`Seed ${seed}:\n${world.story.join('\n')}\n\n${(error as Error).message}`, { cause: error });
  } finally {
    Date.now = now;
  }
}
