/** A deploy adds the same manifests again and again. That must never reverse what was decided about a tool since. */
import { ToolwrightError } from '../domain/errors.ts';
import type { ToolBody, ToolManifest } from '../domain/made-tool.ts';
import { digest } from '../store/hash.ts';
import type { StoredVersion } from '../store/made-tools.ts';
import { rolledBack } from '../tools/registry.ts';
import { build } from './build.ts';
import { bodyOf, type Spec } from './request.ts';
import type { Workshop } from './workshop.ts';

const FORCE = 'add it with --force';

/** Why adding this manifest must leave `current` as it is, and how to change that on purpose. */
export async function whyLeftAlone(
  shop: Workshop,
  spec: Spec,
  body: ToolBody,
  current: StoredVersion,
): Promise<string | undefined> {
  const { name, scope } = current;
  const command = (words: string): string =>
    `"toolwright tools ${words}${scope === 'default' ? '' : ` --scope ${scope}`}"`;
  if (current.state === 'retired') {
    const back = command(`rollback ${name} ${current.version}`);
    return `${name} was retired, and stays so. To bring it back, run ${back}, or ${FORCE}.`;
  }
  const known = await versionOf(shop, spec, body, current);
  if (!known) return undefined;
  const isCurrent = known.version === current.version;
  const back = command(`rollback ${name} ${known.version}`);
  const stays = isCurrent ? 'and stays so' : `so version ${current.version} stays current`;
  const left = (what: string): string =>
    `This is version ${known.version} of ${name}, which was ${what}, ${stays}. To use it again, run ${back}.`;
  if (known.state !== 'active') return left(known.state);
  const heads = await shop.store.madeTools.heads(scope, name);
  if (rolledBack(heads, { left: true }).has(known.version)) return left('rolled back');
  if (!isCurrent || !hasExamples(known, spec)) return undefined;

  const { dependencies, stopped } = await shop.dependencies(name, known.version);
  const behind = dependencies.flatMap(({ name: used, version, held }) =>
    held ? [`It still calls version ${version} of ${used}. ${held}`] : [],
  );
  if (!stopped && behind.length === 0) return undefined;
  const again = `To make it again with the current versions, ${FORCE}.`;
  return `Version ${known.version} is the very same. ${stopped ?? behind.join(' ')} ${again}`;
}

/** The version that this manifest describes. More examples do not make code that was put aside a new version. */
async function versionOf(
  shop: Workshop,
  spec: Spec,
  body: ToolBody,
  current: StoredVersion,
): Promise<StoredVersion | undefined> {
  const built = await build(shop, spec, body).catch((error: unknown) => {
    if (error instanceof ToolwrightError) return undefined;
    throw error;
  });
  const essence = ({ examples: _examples, ...rest }: ToolManifest, program: string): string => digest(rest, program);
  const wanted = built && essence(built.manifest, built.program);
  const isSame = ({ record: { manifest, program } }: StoredVersion): boolean =>
    wanted ? essence(manifest, program) === wanted : agrees(manifest, spec, body);
  const versions = await shop.store.madeTools.versions({ scope: current.scope, name: current.name });
  const same = versions.filter(isSame);
  const exact = same.filter((version) => hasExamples(version, spec));
  const among = exact.length > 0 ? exact : same;
  return among.find(({ version }) => version === current.version) ?? among.at(-1);
}

/** For a manifest that cannot be built, as when a tool that it uses was retired. */
function agrees(manifest: ToolManifest, { description, input, output, uses }: Spec, body: ToolBody): boolean {
  const given = 'code' in body ? [input ?? { type: 'object' }, output, uses.toSorted()] : [];
  const stored = 'code' in body ? [manifest.input, manifest.output, manifest.uses] : [];
  return digest(description, body, given) === digest(manifest.description, bodyOf(manifest), stored);
}

function hasExamples({ record }: StoredVersion, { examples }: Spec): boolean {
  const stored = new Set(record.manifest.examples.map((example) => digest(example)));
  return examples.every((example) => stored.has(digest(example)));
}
