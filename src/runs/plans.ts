/** A stored plan, as people see it. */
import type { Json } from '../domain/json.ts';
import { knownAfter, totalsOf, type Plan, type PlanLine, type UnknownArgument } from '../domain/plan.ts';
import { isSamePath, putAt } from '../domain/paths.ts';
import type { WriteReport } from '../domain/write-report.ts';
import { digest } from '../store/hash.ts';
import type { StoredLine } from '../store/plans.ts';
import type { Store } from '../store/store.ts';

export async function planOf({ plans, blobs }: Pick<Store, 'plans' | 'blobs'>, id: string): Promise<Plan> {
  const record = await plans.get(id);
  const all = await plans.lines(id);
  const lines: PlanLine[] = [];
  const struck = await blobs.unpackValue<NonNullable<Plan['struck']>>(record.gone);
  for (const each of all) {
    const shown = await showLine(blobs, each, all);
    if (each.struck) struck.push({ tool: each.tool, args: shown.args, by: each.struck.by });
    else lines.push(shown);
  }
  const made = await blobs.unpackValue<WriteReport[]>(record.made);
  return {
    lines,
    totals: totalsOf(lines),
    ...(record.incomplete !== undefined && { incomplete: record.incomplete }),
    ...(struck.length > 0 && { struck }),
    ...(made.length > 0 && { made }),
  };
}

export async function showLine(blobs: Store['blobs'], stored: StoredLine, all: StoredLine[]): Promise<PlanLine> {
  const { line, tool, reasons, doubt, cost, costUnknown, rules, note, edit, references } = stored;
  const sent = references.filter(({ path }) => edit?.keeps.some((kept) => isSamePath(kept, path)) ?? true);
  const unknown = sent.map(({ path, seq, from, rehearsed }): UnknownArgument => {
    return { path, line: all[seq]!.line!, ...(!from && { rehearsed }) };
  });
  const masked = (value: Json, places = sent): Json =>
    places.reduce((whole, { path, seq }) => putAt(whole, path, knownAfter(all[seq]!.line!)), value);

  const args = masked(await blobs.unpackJson(stored.kept.shown));
  const original = masked(await blobs.unpackJson(stored.raw), references);
  const given = edit ? masked(edit.args) : original;
  return {
    line: line!,
    tool,
    args,
    reasons: doubt === undefined ? reasons : [doubt, ...reasons],
    ...(cost !== undefined && { cost }),
    ...(costUnknown && { costUnknown }),
    ...(rules.length > 0 && { rules }),
    ...(digest(given) !== digest(args) && { given }),
    ...(unknown.length > 0 && { unknown }),
    ...(edit && { edited: { by: edit.by, original } }),
    ...(note !== undefined && { note }),
  };
}
