/**
 * Where a program that has stopped goes on from. It is taken back to before the failure that stopped it, and its other
 * calls from there on are made again, or reused.
 *
 * A failure that it had caught, and answered with a write, is not tried again unless it also threw it. That write may
 * have been made in its place.
 */
import type { Failure } from '../domain/errors.ts';
import type { Blobs } from '../store/blobs.ts';
import type { Stop } from '../store/checkpoints.ts';
import { loadJournal, type Segment } from './journal.ts';

export interface Rewound {
  /** The ids of the calls whose answers it keeps. */
  kept: Set<number>;
  /** The failure that it is taken back to. Absent when it was stopped, or failed in its own code. */
  failure?: Failure;
  /** It began writes after that failure, which are done. */
  wentOn: boolean;
  /** The last segment that it keeps, cut short. */
  segment: Segment;
}

interface Place {
  hash: string;
  index: number;
  id: number;
  failure?: Failure;
  /** The highest id that the program had asked for by then. */
  asked: number;
}

/** `written` has the ids of its calls that made a write, or within which one was made. */
export async function rewind(blobs: Blobs, { head, error, lastStep = 0 }: Stop, written: number[]): Promise<Rewound> {
  const places: Place[] = [];
  // What an earlier resume has kept is kept for good: the writes in it are in no list of those that may be reused.
  let floor = 0;
  for (const hash of (await loadJournal(blobs, head!)).hashes) {
    const { entries, resumedAt } = await blobs.getRecord<Segment>(hash);
    entries.forEach(({ id, error: failure, asked = id }, index) => {
      places.push({
        hash,
        index,
        id,
        asked,
        failure: failure === undefined ? undefined : (JSON.parse(failure) as Failure),
      });
    });
    if (resumedAt !== undefined) floor = places.length;
  }

  const cut = error ? floor + cutOf(places.slice(floor), error, lastStep, written) : places.length;
  const { hash = head!, index = Infinity } = places[cut] ?? {};
  const segment = await blobs.getRecord<Segment>(hash);
  const first = places.slice(cut).find(({ failure }) => failure);
  return {
    kept: new Set(places.slice(0, cut).map(({ id }) => id)),
    failure: first?.failure,
    wentOn: first !== undefined && written.some((id) => id > first.asked),
    segment: { ...segment, entries: segment.entries.slice(0, index), digest: undefined, activeMs: 0 },
  };
}

function cutOf(places: Place[], error: Failure, lastStep: number, written: number[]): number {
  const thrown = places.findLast(({ failure }) => failure && error.message.includes(failure.message));
  const lastWrite = written.reduce((last, id) => (id > last && id <= (thrown?.asked ?? Infinity) ? id : last), 0);
  const unanswered = places.findIndex(({ failure, asked }) => failure && asked >= lastWrite);
  // The deliveries with which it ended would end it again.
  return Math.max(0, Math.min(places.length - lastStep, unanswered === -1 ? Infinity : unanswered));
}
