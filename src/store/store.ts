import { AnswerChecks } from './answer-checks.ts';
import { Approvals } from './approvals.ts';
import { Blobs } from './blobs.ts';
import { Breakers } from './breakers.ts';
import { Cache } from './cache.ts';
import { Calls } from './calls.ts';
import { Clocks } from './clocks.ts';
import { connect, type StoreLocation } from './connect.ts';
import { Events } from './events.ts';
import { Files } from './files.ts';
import { Ledger } from './ledger.ts';
import { Lineages } from './lineages.ts';
import { MadeTools } from './made-tools.ts';
import { prune, type Pruning } from './prune.ts';
import { Runs } from './runs.ts';
import { Slots } from './slots.ts';

export type Store = Awaited<ReturnType<typeof openStore>>;

export async function openStore(location: StoreLocation) {
  const { db, label } = await connect(location);
  const { value: id } = await db.selectFrom('meta').select('value').where('name', '=', 'id').executeTakeFirstOrThrow();
  const blobs = new Blobs(db);
  return {
    /** Made when the store was, so that peers can tell whether they share one. */
    id,
    /** Where it is, without any password. */
    label,
    answerChecks: new AnswerChecks(db),
    approvals: new Approvals(db),
    blobs,
    breakers: new Breakers(db),
    cache: new Cache(db, blobs),
    calls: new Calls(db),
    clocks: new Clocks(db),
    events: new Events(db),
    files: new Files(db),
    ledger: new Ledger(db),
    lineages: new Lineages(db),
    madeTools: new MadeTools(db),
    runs: new Runs(db),
    slots: new Slots(db),
    prune: (pruning: Pruning) => prune(db, pruning),
    close: () => db.destroy(),
  };
}
