/** Step five: who must say yes to a version, and the version itself. */
import { createTwoFilesPatch } from 'diff';
import type { ToolReview } from '../domain/approval.ts';
import {
  confidenceOf,
  describeEvidence,
  type Creation,
  type Evidence,
  type ToolOrigin,
  type ToolRecord,
} from '../domain/made-tool.ts';
import { count } from '../domain/text.ts';
import type { StoredVersion } from '../store/made-tools.ts';
import type { Built } from './build.ts';
import type { Work, Workshop } from './workshop.ts';

const DIFF_TIMEOUT_MS = 2000;

export function recordOf(shop: Workshop, work: Work & { evidence: Evidence }, built: Built): ToolRecord {
  const { manifest, program, route, hash, grants } = built;
  const { evidence, by, model } = work;
  const origin: ToolOrigin = { by, runId: shop.runId, model };
  const { effect, network } = grants;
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
  };
}

/** `undefined` when it may be registered unasked. */
export async function reviewOf(
  shop: Workshop,
  record: ToolRecord,
  { grants }: Built,
  replaces: number | undefined,
): Promise<{ hint: string; review: ToolReview } | undefined> {
  const { manifest, hash, program, effect, confidence, evidence } = record;
  const { name, description, uses } = manifest;
  const disputes = evidence.disputes.length;
  const reasons = [
    grants.writers.length > 0 && `It may write, through ${grants.writers.join(', ')}.`,
    record.network && 'It may reach the network.',
    disputes > 0 && `It has ${count(disputes, 'test')} in dispute.`,
    disputes === 0 && confidence === 'low' && 'No test backs it.',
    shop.options.review === 'always' && 'The config has every tool reviewed.',
  ].filter((reason) => reason !== false);
  if (reasons.length === 0) return undefined;

  const [previous] = replaces
    ? await shop.store.madeTools.versions({ scope: shop.scope, name, version: replaces })
    : [];
  const diff = previous && diffOf(previous, record);
  return {
    hint: `Register ${previous ? `a new version of ${name}` : `the new tool ${name}`}? ${reasons.join(' ')}`,
    review: {
      name,
      description,
      hash,
      code: program,
      uses,
      effect,
      confidence,
      evidence: describeEvidence(evidence),
      diff,
    },
  };
}

/** The grants are part of it: the same code with one more tool in `uses` is a different thing to approve. */
function diffOf(previous: StoredVersion, next: ToolRecord): string {
  const text = ({ manifest, program }: ToolRecord): string =>
    `// uses: ${manifest.uses.join(', ') || 'no tools'}\n${program.trimEnd()}\n`;
  const [before, after] = [text(previous.record), text(next)];
  const patch = createTwoFilesPatch(`version ${previous.version}`, 'new version', before, after, undefined, undefined, {
    timeout: DIFF_TIMEOUT_MS,
  });
  return patch?.replace(/^=+\n/, '') ?? 'The two versions differ too much to compare.';
}

export function creationOf(record: ToolRecord, version: number, status: Creation['status'], reason: string): Creation {
  const { name, description, input, output, uses } = record.manifest;
  const { hash, effect, confidence } = record;
  const route = status === 'reused' ? 'reuse' : record.route;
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
