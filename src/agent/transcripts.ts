import { LRUCache } from 'lru-cache';
import { MB } from '../domain/limits.ts';
import type { Message } from '../domain/model.ts';
import type { Start } from '../domain/start.ts';
import { clip, count } from '../domain/text.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import type { Blobs } from '../store/blobs.ts';
import { writesOf } from '../store/results.ts';
import type { StoredRun } from '../store/runs.ts';
import type { Store } from '../store/store.ts';
import { toSchema } from '../tools/schema/schema.ts';
import { describeWrites } from './replies.ts';

/** A stored format. */
interface Link {
  previous?: string;
  messages: Message[];
}

const CACHED_CHARS = 32 * MB;

/** Conversations, as chains of immutable blobs. Workflow history holds only the head. */
export class Transcripts {
  readonly #blobs: Blobs;
  readonly #links = new LRUCache<string, Link>({
    maxSize: CACHED_CHARS,
    sizeCalculation: (link) => JSON.stringify(link).length,
  });

  constructor(blobs: Blobs) {
    this.#blobs = blobs;
  }

  /** Gives the new head. */
  append(previous: string | undefined, messages: Message[], owner: string): Promise<string> {
    return this.#blobs.putValue({ previous, messages } satisfies Link, owner);
  }

  async load(head: string): Promise<Message[]> {
    const links: Link[] = [];
    for (let hash: string | undefined = head; hash !== undefined; hash = links.at(-1)!.previous) {
      const link: Link = this.#links.get(hash) ?? (await this.#blobs.getValue<Link>(hash));
      if (!this.#links.has(hash)) this.#links.set(hash, link);
      links.push(link);
    }
    return links.reverse().flatMap(({ messages }) => messages);
  }
}

const MAX_LISTING_CHARS = 2000;

/** Stores the task as the start of a transcript, or as the next message of an earlier run's. Gives the head. */
export async function beginTranscript(
  store: Pick<Store, 'blobs' | 'files' | 'ledger'>,
  transcripts: Transcripts,
  run: ActiveRun,
  start: Extract<Start, { kind: 'agent' }>,
  parent: StoredRun | undefined,
): Promise<string> {
  // Compiles it, so that a schema that is not valid costs no tokens.
  if (start.output) await toSchema(start.output, 'output').check(null);
  const earlier = parent && (await inherit(store, transcripts, run, parent));

  const files = (await run.files.list()).map(({ path, bytes }) => `${JSON.stringify(path)} (${count(bytes, 'byte')})`);
  const text = files.length === 0 ? start.task : `${start.task}\n\nFiles: ${clip(files.join(', '), MAX_LISTING_CHARS)}`;
  return transcripts.append(earlier?.head, [...(earlier?.closing ?? []), { role: 'user', text }], run.execution);
}

async function inherit(
  store: Pick<Store, 'blobs' | 'files' | 'ledger'>,
  transcripts: Transcripts,
  { execution }: ActiveRun,
  earlier: StoredRun,
): Promise<{ head: string; closing: Message[] }> {
  const head = earlier.transcript!;
  await store.blobs.inherit(earlier.execution, execution);
  const own = new Set((await store.files.list(execution)).map(({ path }) => path));
  for (const file of await store.files.list(earlier.execution)) {
    if (!own.has(file.path)) await store.files.put(execution, { ...file, written: false });
  }

  // Providers refuse a call that has no reply.
  const last = (await transcripts.load(head)).at(-1);
  const calls = last?.role === 'model' ? last.calls : [];
  const text = [
    earlier.settings.dryRun
      ? 'That was a dry run: it ended here, and none of its writes was made.'
      : 'The run ended before the result came back.',
    ...describeWrites(await writesOf(store, earlier.execution)),
  ].join('\n');
  const replies = calls.map(({ id, name }) => ({ id, name, text, isError: true }));
  return { head, closing: replies.length > 0 ? [{ role: 'tool', replies }] : [] };
}
