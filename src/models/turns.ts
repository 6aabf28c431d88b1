import type { ModelCall } from '../domain/model.ts';

/** An id for a call that came with none. */
export function callId(index: number): string {
  return `call_${index + 1}`;
}

/** Keeps the provider's ids when they tell the turn's calls apart, and otherwise numbers the calls. */
export function withIds(calls: (Omit<ModelCall, 'id'> & { id?: string | null })[]): ModelCall[] {
  const distinct = new Set(calls.map(({ id }) => id).filter(Boolean)).size === calls.length;
  return calls.map(({ id, name, args }, index) => ({ id: distinct ? id! : callId(index), name, args }));
}
