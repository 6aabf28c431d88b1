/**
 * A tool is shared by its scope, but the input that it failed on is one caller's. So are examples that an agent took
 * from its task, or that came with a context. Later versions are tested on them, and no other caller is shown them.
 */
import type { Example, ToolRecord } from '../domain/made-tool.ts';
import type { StoredVersion } from '../store/made-tools.ts';
import { keyOf } from './replies.ts';
import type { Sample, Work, Workshop } from './workshop.ts';

/** Equal to no caller. */
const UNKNOWN = '';

export function ownersOf({ owners, origin, manifest }: ToolRecord): NonNullable<ToolRecord['owners']> {
  if (owners) return owners;
  return origin.by === 'agent' ? Object.fromEntries(manifest.examples.map((each) => [keyOf(each), UNKNOWN])) : {};
}

/** Whose the examples of a new version are. */
export async function ownership(
  shop: Workshop,
  { by, spec, inherited }: Pick<Work, 'by' | 'spec' | 'inherited'>,
  previous: StoredVersion | undefined,
): Promise<Pick<Work, 'owners' | 'foreign'>> {
  const before = previous ? ownersOf(previous.record) : {};
  const kept = inherited.map(keyOf).filter((key) => key in before);
  const given = by === 'agent' || shop.hasContext ? spec.examples.map(keyOf) : [];
  if (kept.length + given.length === 0) return { owners: {} };
  const caller = await shop.caller();
  return {
    owners: Object.fromEntries([...kept.map((key) => [key, before[key]!]), ...given.map((key) => [key, caller])]),
    foreign: kept.filter((key) => before[key] !== caller),
  };
}

export function isForeign(example: Example, { foreign = [] }: Pick<Work, 'foreign'>): boolean {
  return foreign.length > 0 && foreign.includes(keyOf(example));
}

export function isForeignSample({ borrowed, own }: Sample): boolean {
  return borrowed === true && !own;
}

/** What a repair is tried on, when its caller gave no sample. */
export async function borrow(
  shop: Workshop,
  { failedInput, failedFor, version }: StoredVersion,
): Promise<Pick<Work, 'sample' | 'failedVersion'>> {
  if (!failedInput) return {};
  if (failedFor !== (await shop.caller())) return { failedVersion: version };
  return { sample: { input: failedInput, borrowed: true, own: true } };
}

export async function sampleOf(
  { store, scope }: Workshop,
  { spec, sample, failedVersion }: Pick<Work, 'spec' | 'sample' | 'failedVersion'>,
): Promise<Sample | undefined> {
  if (failedVersion === undefined) return sample;
  const [stored] = await store.madeTools.versions({ scope, name: spec.name, version: failedVersion });
  return { input: stored!.failedInput!, borrowed: true };
}
