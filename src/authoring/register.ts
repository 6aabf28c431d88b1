/** Step five: who must say yes to a version, and the version itself. */
import { structuredPatch } from 'diff';
import type { ToolReview } from '../domain/approval.ts';
import { isRecord } from '../domain/json.ts';
import {
  confidenceOf,
  describeEvidence,
  describePins,
  type Creation,
  type Pins,
  type ToolOrigin,
  type ToolRecord,
} from '../domain/made-tool.ts';
import { count } from '../domain/text.ts';
import { formatPath } from '../domain/wire.ts';
import type { Accepted } from './drafts.ts';
import type { Work, Workshop } from './workshop.ts';

export function recordOf(shop: Workshop, { work, built, report }: Accepted): ToolRecord {
  const { manifest, program, route, hash, grants } = built;
  const { evidence, by, model, owners } = work;
  const origin: ToolOrigin = { by, runId: shop.runId, model };
  const { effect, network, calls, made } = grants;
  return {
    hash,
    manifest,
    program,
    route,
    effect,
    network,
    evidence,
    confidence: confidenceOf(evidence, route),
    origin,
    calls,
    ...(made.size > 0 && { cases: report.cases }),
    owners,
  };
}

/** `undefined` when it may be registered unasked. */
export async function reviewOf(
  shop: Workshop,
  record: ToolRecord,
  { work: { replaces }, built: { grants }, report }: Accepted,
): Promise<{ hint: string; review: ToolReview } | undefined> {
  const { manifest, hash, program, effect, confidence, evidence } = record;
  const { name, description, input, output, uses } = manifest;
  const disputes = evidence.disputes.length;
  const reasons = [
    grants.writers.length > 0 && `It may write, through ${grants.writers.join(', ')}.`,
    record.network && 'It may reach the network.',
    disputes > 0 && `It has ${count(disputes, 'test')} in dispute.`,
    disputes === 0 && confidence === 'low' && record.route === 'code' && 'No test backs it.',
    shop.options.review === 'always' && 'The config has every tool reviewed.',
  ].filter((reason) => reason !== false);
  if (reasons.length === 0) return undefined;

  const [previous] = replaces
    ? await shop.store.madeTools.versions({ scope: shop.scope, name, version: replaces })
    : [];
  const { calls } = grants;
  const before = previous && { ...previous.record, calls: (await shop.dependencies(name, previous.version)).calls };
  const diff = before && diffOf(previous.version, before, { ...record, calls });
  return {
    hint: `Register ${previous ? `a new version of ${name}` : `the new tool ${name}`}? ${reasons.join(' ')}`,
    review: {
      name,
      description,
      hash,
      code: program,
      input,
      output,
      uses,
      calls: describePins(calls),
      effect,
      confidence,
      evidence: describeEvidence(evidence),
      tests: report.runs,
      diff,
    },
  };
}

export function creationOf(record: ToolRecord, version: number, status: Creation['status'], reason: string): Creation {
  const { name, description, input, output, uses } = record.manifest;
  const { hash, effect } = record;
  const confidence = confidenceOf(record.evidence, record.route);
  const route = status === 'registered' ? record.route : 'reuse';
  const tested = describeEvidence(record.evidence);
  return { status, name, version, route, reason, description, input, output, uses, effect, confidence, tested, hash };
}

const CHOICES: Record<ToolRecord['route'], string> = {
  composition: 'It only chains existing tools, so it needs no new code.',
  template: 'A template does this, so it needs no new code.',
  code: 'Neither steps nor a template served, so it is new code.',
};

export function reasonOf({ reason, drafts }: Work, route: ToolRecord['route']): string {
  return drafts > 0 ? `${reason} ${CHOICES[route]}` : reason;
}

const DIFF_TIMEOUT_MS = 2000;
const CONTEXT_LINES = 4;

type Version = ToolRecord & { calls: Pins };

/** Every way in which a version differs from the one that it replaces, as one unified diff. */
function diffOf(version: number, before: Version, after: Version): string {
  const lines = [
    ...changed('what it is', factsOf(before), factsOf(after)),
    ...changed('its examples', examplesOf(before), examplesOf(after)),
    ...codeHunks(codeOf(before), codeOf(after)),
  ];
  return [`--- version ${version}`, '+++ new version', ...lines, ''].join('\n');
}

/** Each line stands alone, so it needs no context, and the order of keys does not matter. */
function changed(title: string, before: string[], after: string[]): string[] {
  const [old, next] = [new Set(before), new Set(after)];
  const lines = [
    ...before.filter((line) => !next.has(line)).map((line) => `-${line}`),
    ...after.filter((line) => !old.has(line)).map((line) => `+${line}`),
  ];
  return lines.length > 0 ? [`@@ ${title} @@`, ...lines] : [];
}

function factsOf({ manifest, route, effect, network, confidence, calls }: Version): string[] {
  const { description, input, output } = manifest;
  const template = 'template' in manifest ? manifest.template : undefined;
  const facts = { description, input, output, route, template, effect, network, confidence };
  return [...leavesOf(facts, []), ...describePins(calls).map((pin) => `calls: ${pin}`)];
}

/** One line for each value, with its whole path: `input.properties.amount.maximum: 100`. */
function leavesOf(value: unknown, path: string[]): string[] {
  if (value === undefined) return [];
  const entries = isRecord(value) ? Object.entries(value) : [];
  if (entries.length === 0) return [`${formatPath(path)}: ${JSON.stringify(value)}`];
  return entries.flatMap(([key, inner]) => leavesOf(inner, [...path, key]));
}

function examplesOf({ manifest }: Version): string[] {
  return manifest.examples.map((example) => JSON.stringify(example));
}

/** The grants are part of it: the same code with one more tool in `uses` is a different thing to approve. */
function codeOf({ manifest, program }: Version): string {
  return `// uses: ${manifest.uses.join(', ') || 'no tools'}\n${program.trimEnd()}\n`;
}

function codeHunks(before: string, after: string): string[] {
  const options = { context: CONTEXT_LINES, timeout: DIFF_TIMEOUT_MS };
  const patch = structuredPatch('', '', before, after, undefined, undefined, options);
  const marked = (mark: string, text: string): string[] =>
    text
      .trimEnd()
      .split('\n')
      .map((line) => mark + line);
  if (!patch) return ['@@ all of its code @@', ...marked('-', before), ...marked('+', after)];
  return patch.hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`,
    ...lines,
  ]);
}
