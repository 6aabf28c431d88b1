/** Workers of one task queue must share a store. Each names its own in its identity, which Temporal lists for all. */
import { hostname } from 'node:os';
import type { NativeConnection } from '@temporalio/worker';
import type { Settings } from '../config/settings.ts';
import type { Store } from '../store/store.ts';

export interface Peering {
  connection: NativeConnection;
  settings: Settings;
  store: Pick<Store, 'id' | 'label'>;
}

const IDENTITY = /^(.*) store:(\S+)$/;
const ACTIVITY_QUEUE = 2;
/** A live worker polls at least once a minute. Temporal lists one that has stopped for minutes more. */
const LIVE_MS = 70_000;
/** The second look finds a worker that started at the same moment. */
const LOOK_AGAIN_MS = { first: 5000, later: 60_000 };

export function identityOf(store: Store): string {
  return `${process.pid}@${hostname()} store:${store.id}`;
}

/** Says which workers of this queue use another store. Gives `undefined` when none does, or Temporal will not say. */
export async function findStrangers({ connection, settings, store }: Peering): Promise<string | undefined> {
  const { namespace, taskQueue } = settings;
  const described = await connection.workflowService
    .describeTaskQueue({ namespace, taskQueue: { name: taskQueue }, taskQueueType: ACTIVITY_QUEUE })
    .catch(() => undefined);
  const names = (described?.pollers ?? []).flatMap(({ identity, lastAccessTime }) => {
    const [, name, storeId = store.id] = IDENTITY.exec(identity ?? '') ?? [];
    const isLive = Date.now() - Number(lastAccessTime?.seconds) * 1000 < LIVE_MS;
    return isLive && storeId !== store.id ? [name!] : [];
  });
  if (names.length === 0) return undefined;
  return (
    `In the last minute, task queue "${taskQueue}" had workers on another store than this one (${store.label}): ` +
    `${[...new Set(names)].sort().join(', ')}. Give all the same TOOLWRIGHT_DATABASE_URL, or the same TOOLWRIGHT_HOME.`
  );
}

/** Warns whenever the strangers change, until it is disposed. */
export function watchPeers(peering: Peering, warn: (message: string) => void): Disposable {
  let said: string | undefined;
  let timer: NodeJS.Timeout | undefined;
  let watching = true;
  async function look(againMs: number): Promise<void> {
    const found = await findStrangers(peering);
    if (!watching) return;
    if (found !== undefined && found !== said) warn(found);
    said = found;
    timer = setTimeout(() => void look(LOOK_AGAIN_MS.later), againMs).unref();
  }
  void look(LOOK_AGAIN_MS.first);
  return {
    [Symbol.dispose]() {
      watching = false;
      clearTimeout(timer);
    },
  };
}
