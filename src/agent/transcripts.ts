import { LRUCache } from 'lru-cache';
import { MB } from '../domain/limits.ts';
import type { Message } from '../domain/model.ts';
import type { Blobs } from '../store/blobs.ts';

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
