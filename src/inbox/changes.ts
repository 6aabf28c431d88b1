import type { JsonObject } from '../domain/json.ts';
import type { PlanChanges } from '../domain/plan.ts';

/** What a yes changes: a call's arguments, or a plan's lines. A field that changes nothing is left out. */
export interface Changes extends PlanChanges {
  args?: JsonObject;
}

export interface Changing {
  changes: Changes;
  /** Absent when this person can change nothing. */
  onChange?: (changes: Changes) => void;
}

function planChanges(struck: Set<number>, edits: [string, JsonObject][]): PlanChanges {
  const kept = edits.filter(([line]) => !struck.has(Number(line)));
  return {
    ...(struck.size > 0 && { strike: [...struck].toSorted((a, b) => a - b) }),
    ...(kept.length > 0 && { edits: Object.fromEntries(kept) }),
  };
}

/** Striking a line drops its edit. */
export function withStrikes({ strike = [], edits = {} }: PlanChanges, lines: number[], isStruck: boolean): PlanChanges {
  const struck = new Set(strike);
  for (const line of lines) struck[isStruck ? 'add' : 'delete'](line);
  return planChanges(struck, Object.entries(edits));
}

export function withEdit({ strike, edits = {} }: PlanChanges, line: number, args: JsonObject | undefined): PlanChanges {
  const others = Object.entries(edits).filter(([each]) => each !== String(line));
  return planChanges(new Set(strike), args ? [...others, [String(line), args]] : others);
}
