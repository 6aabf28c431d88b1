import { createHash } from 'node:crypto';
import { stringify } from 'safe-stable-stringify';
import type { Wire } from '../domain/wire.ts';

export function sha256(data: Uint8Array | string): string {
  return createHash('sha256').update(data).digest('hex');
}

/** 128 bits that depend on `parts` but not on the order of their keys. Stored keys and ids rest on this staying as it is. */
export function digest(...parts: unknown[]): string {
  return sha256(stringify(parts)).slice(0, 32);
}

export function digestOfValue({ json, binaries = [] }: Wire): string {
  return digest(JSON.parse(json), binaries.map(({ path, data }) => digest(path, sha256(data))).sort());
}
