/**
 * Whether a registered tool may move to other versions of the made tools that it uses. It takes a test that really
 * ran each of them, and no test against. A verdict is shown to every caller, so it never quotes real data.
 */
import { failureOf } from '../domain/errors.ts';
import type { Example, Mock, Pin, Pins, ToolRecord, Verdict } from '../domain/made-tool.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import { digest } from '../store/hash.ts';
import type { VersionId } from '../store/made-tools.ts';
import type { Tool } from '../tools/tool.ts';
import { differenceOf } from './compare.ts';
import { judge } from './findings.ts';
import { grant } from './grants.ts';
import { ownersOf } from './owners.ts';
import { keyOf } from './replies.ts';
import { hitLimit, mocksOf, prepare, runDraft, type Observed, type Testable } from './run-draft.ts';
import { openWorkshop, type Workshop, type WorkshopNeeds } from './workshop.ts';

interface Move {
  shop: Workshop;
  record: ToolRecord;
  /** Absent when what it calls now can no longer be run. */
  before?: Testable;
  after: Testable;
  /** The tools that would change. */
  moved: string[];
  /** What the tests of the tools below it mock. */
  mocks: Mock[];
}

interface Test {
  label: string;
  example: Example;
  blind: boolean;
}

export async function retest(
  needs: WorkshopNeeds,
  run: ActiveRun,
  user: VersionId,
  from: Pins,
  to: Pins,
): Promise<Verdict> {
  const shop = openWorkshop(needs, run, `retest/${digest(user, to)}`);
  const { record } = (await shop.store.madeTools.versions(user))[0]!;
  const after = await subjectOf(shop, record, to);
  if (typeof after === 'string') return { held: `It could not be tested. ${after}`, open: true };
  const moved = [...after.grants.made.keys()].filter((name) => digest(from[name]) !== digest(to[name]));
  for (const name of moved) {
    const gain = await gainOf(shop, after, name, from[name]!);
    if (gain) return { held: `${name} now ${gain}, which takes a review of ${user.name}.` };
  }

  const before = await subjectOf(inAnyState(shop), record, from);
  const below = [...(await recordsOf(shop, from)), ...(await recordsOf(shop, to))];
  const mocks = below.flatMap(({ manifest }) => manifest.examples.flatMap(mocksOf));
  const move = { shop, record, after, moved, mocks, before: typeof before === 'string' ? undefined : before };
  const tests: Test[] = [
    ...record.manifest.examples.map((example, at) => ({ label: `Example ${at + 1}`, example, blind: false })),
    ...(record.cases ?? []).map((example, at) => ({ label: `Blind case ${at + 1}`, example, blind: true })),
  ];
  const unproven = new Set(moved);
  let open = false;
  for (const test of tests) {
    const result = await runTest(move, test);
    if ('held' in result) return result;
    for (const name of result.ran) unproven.delete(name);
    open ||= result.open;
  }
  if (unproven.size === 0) return {};
  return { held: `No test of it runs ${[...unproven].join(' or ')}, so nothing shows that it would still work.`, open };
}

/** `ran` holds the tools that the test speaks for. */
async function runTest(
  { shop, record, before, after, moved, mocks: below }: Move,
  { label, example, blind }: Test,
): Promise<Required<Verdict> | { ran: Set<string>; open: boolean }> {
  const mocks = mocksOf(example);
  const result = await runDraft(shop, after, example.input, { mocks, blind });
  const finding = judge(label, after, example, result, false);
  if (finding) {
    // Real data may have changed, or differ for this caller. Then it fails with the old versions too.
    const control = before && (await runDraft(shop, before, example.input, { mocks, blind }));
    const isAtFault = control && !judge(label, after, example, control, false);
    // A blind case may echo the examples that its model saw.
    const owned = Object.keys(ownersOf(record));
    const isPrivate = result.sawSource || (blind ? owned.length > 0 : owned.includes(keyOf(example)));
    const what = result.error ? `fails with ${result.error.code}` : 'gives the wrong result';
    return { held: isPrivate ? `${label} ${what}.` : finding.full, open: !isAtFault || isShaky(result) };
  }
  if (!before || !moved.some((name) => result.pretended.has(name))) return { ran: result.ran, open: false };

  // A mock answers the same for any version, so both versions are run in its place and must do the same.
  const through = { mocks: [...mocks, ...below], blind, through: true };
  const old = await runDraft(shop, before, example.input, through);
  const next = await runDraft(shop, after, example.input, through);
  const open = isShaky(old) || isShaky(next);
  if (old.error || old.unanswered || old.failedRead) return { ran: result.ran, open };
  const writes = ({ writes: made }: Observed): string => digest(made.map((write) => digest(write)).sort());
  const change = next.error
    ? `fails with ${next.error.code}`
    : writes(old) !== writes(next)
      ? 'makes other writes than before'
      : differenceOf(old.value, next.value) && 'gives another result than before';
  if (!change) return { ran: next.ran, open };
  return { held: `${label} ${change}, when ${moved.join(' and ')} is run in place of its mock.`, open };
}

function isShaky(result: Observed): boolean {
  return result.failedRead !== undefined || hitLimit(result);
}

/** What the new version of `name` may do that the reviewer of its user never saw. */
async function gainOf(shop: Workshop, { grants }: Testable, name: string, old: Pin): Promise<string | undefined> {
  const { writers, network } = grants.made.get(name)!.grants;
  const records = await recordsOf(shop, { [name]: old });
  const known = records.flatMap(({ effect, manifest }) => (effect === 'write' ? manifest.uses : []));
  const added = writers.filter((writer) => !known.includes(writer));
  if (added.length > 0) return `may write through ${added.join(', ')}`;
  return network && !records.some((record) => record.network) ? 'may reach the network' : undefined;
}

async function recordsOf(shop: Workshop, pins: Pins): Promise<ToolRecord[]> {
  const records: ToolRecord[] = [];
  for (const [name, { version, calls }] of Object.entries(pins)) {
    const [stored] = await shop.store.madeTools.versions({ scope: shop.scope, name, version });
    records.push(stored!.record, ...(await recordsOf(shop, calls)));
  }
  return records;
}

/** A repair follows a quarantine, and is compared with the version that it repairs. */
function inAnyState(shop: Workshop): Workshop {
  const tool = async (name: string, version?: number): Promise<Tool> =>
    version === undefined || (await shop.isConfigured(name))
      ? shop.tool(name)
      : shop.registry.load({ scope: shop.scope, name, version });
  return { ...shop, tool };
}

/** Gives the reason when this run cannot test it. */
async function subjectOf(shop: Workshop, record: ToolRecord, pins: Pins): Promise<Testable | string> {
  try {
    const { name, uses } = record.manifest;
    const subject = await prepare(shop, { ...record, grants: await grant(shop, name, uses, pins) });
    return 'error' in subject ? subject.error.message : subject;
  } catch (error) {
    return failureOf(error).message;
  }
}
