/**
 * A large blob is stored, hashed and copied a piece at a time, because SQLite does its work on the worker's own thread.
 * This is a stored format:
 * - The pieces are the rows `HASH.0`, `HASH.1` and so on. They belong to the owners of `HASH`.
 * - Only the last is shorter than `PIECE_BYTES`, so a missing piece is never taken for the end.
 * - The first is written last and removed first, so it says that the rest are there.
 */
import { createHash } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { MB } from '../domain/limits.ts';

export const PIECE_BYTES = 4 * MB;

export function piecesOf(data: Uint8Array): Uint8Array[] {
  return Array.from({ length: Math.floor(data.length / PIECE_BYTES) + 1 }, (_, index) =>
    data.subarray(index * PIECE_BYTES, (index + 1) * PIECE_BYTES),
  );
}

export async function sha256OfPieces(pieces: Uint8Array[]): Promise<string> {
  const hash = createHash('sha256');
  for (const piece of pieces) {
    await nextTurn();
    hash.update(piece);
  }
  return hash.digest('hex');
}

/** The result has a buffer of its own. */
export async function join(parts: Uint8Array[]): Promise<Buffer<ArrayBuffer>> {
  const data = Buffer.alloc(parts.reduce((size, part) => size + part.length, 0));
  let offset = 0;
  for (const piece of parts.flatMap(piecesOf)) {
    data.set(piece, offset);
    offset += piece.length;
    await nextTurn();
  }
  return data;
}
