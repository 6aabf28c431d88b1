import { Approvals } from './approvals.ts';
import { Blobs } from './blobs.ts';
import { Breakers } from './breakers.ts';
import { Cache } from './cache.ts';
import { connect, type StoreLocation } from './connect.ts';
import { Events } from './events.ts';
import { Files } from './files.ts';
import { Ledger } from './ledger.ts';
import { MadeTools } from './made-tools.ts';
import { prune, type Pruned, type Pruning } from './prune.ts';
import { Runs } from './runs.ts';
import { Slots } from './slots.ts';

export interface Store {
  /** Made when the store was, so that peers can tell whether they share one. */
  id: string;
  /** Where it is, without any password. */
  label: string;
  approvals: Approvals;
  blobs: Blobs;
  breakers: Breakers;
  cache: Cache;
  events: Events;
  files: Files;
  ledger: Ledger;
  madeTools: MadeTools;
  runs: Runs;
  slots: Slots;
  prune(pruning: Pruning): Promise<Pruned>;
  close(): Promise<void>;
}

export async function openStore(location: StoreLocation): Promise<Store> {
  const { db, label } = await connect(location);
  const { value: id } = await db.selectFrom('meta').select('value').where('name', '=', 'id').executeTakeFirstOrThrow();
  const blobs = new Blobs(db);
  return {
    id,
    label,
    approvals: new Approvals(db),
    blobs,
    breakers: new Breakers(db),
    cache: new Cache(db, blobs),
    events: new Events(db),
    files: new Files(db),
    ledger: new Ledger(db),
    madeTools: new MadeTools(db),
    runs: new Runs(db),
    slots: new Slots(db),
    prune: (pruning) => prune(db, pruning),
    close: () => db.destroy(),
  };
}
