/** Made tools and their versions. */
import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import {
  describeDependency,
  type MadeToolDetails,
  type MadeToolSummary,
  type ToolVersion,
} from '../domain/made-tool.ts';
import type { ToolChanges } from '../domain/record.ts';
import { count } from '../domain/text.ts';
import { countIn, linkWith, useAddress } from './address.ts';
import { url, useGet } from './api.ts';
import { Badge, Bullets, Caution, Problem, Row, RunLink, Section, Split, Text, Title, When } from './parts.tsx';
import { Calls, Grants } from './review.tsx';
import { Code, Value } from './value.tsx';

export function Tools({ scope, name }: { scope?: string; name?: string }): VNode {
  const tools = useGet<MadeToolSummary[]>('made-tools').value;
  const list = (
    <>
      <p class="bar quiet">Made tools</p>
      {tools?.length === 0 && <p class="empty">No tool has been made yet.</p>}
      <ul class="rows">
        {tools?.map((tool) => (
          <Row key={`${tool.name} ${tool.scope}`} href={url`#/tools/${tool.scope}/${tool.name}`} title={tool.name}>
            <Badge>{tool.state}</Badge>
            <span>version {tool.version}</span>
            {tool.scope !== 'default' && <Text>{tool.scope}</Text>}
            <When at={tool.createdAt} />
          </Row>
        ))}
      </ul>
    </>
  );
  const chosen = !!scope && !!name && <Tool key={`${name} ${scope}`} scope={scope} name={name} />;
  const prompt = 'Pick a tool to see its code and versions.';
  return <Split title="Made tools" things="tools" list={list} chosen={chosen} prompt={prompt} />;
}

function Tool({ scope, name }: { scope: string; name: string }): VNode {
  const asked = countIn(useAddress().params, 'version');
  const shown = useGet<MadeToolDetails & { changes?: ToolChanges }>(
    url`tools/${name}?scope=${scope}` + (asked ? `&version=${asked}` : ''),
  );
  const { value: versions, error } = useGet<ToolVersion[]>(url`tools/${name}/versions?scope=${scope}`);
  const top = useRef<HTMLDivElement>(null);
  useEffect(() => {
    top.current?.parentElement!.scrollTo(0, 0);
  }, [asked]);
  if (!versions) return <Problem message={error} />;
  const tool = shown.value;
  const current = versions.find((each) => each.current)?.version;
  return (
    <div class="reading" ref={top}>
      <Title key={asked}>{scope === 'default' ? name : `${name}, in scope ${scope}`}</Title>
      {versions.length > 1 && (
        <nav class="tabs" aria-label="Versions">
          {versions.toReversed().map(({ version }) => (
            <a href={linkWith({ version: String(version) })} aria-current={version === tool?.version && 'page'}>
              v{version}
            </a>
          ))}
        </nav>
      )}
      <Problem message={shown.error} />
      {tool?.manifest ? (
        <>
          {tool.version !== current && (
            <p class="caution">
              This is version {tool.version}. The current one is{' '}
              <a href={linkWith({ version: '' })}>version {current}</a>.
            </p>
          )}
          <Grants {...tool} description={tool.manifest.description} uses={tool.manifest.uses} />
          <Caution message={tool.stopped} />
          <Calls versions={tool.calls.map(describeDependency)} />
          <Section title={`Changes from version ${tool.changes?.from}`}>
            {tool.changes &&
              (tool.changes.diff ? <Code text={tool.changes.diff} isDiff /> : <p class="quiet">None.</p>)}
          </Section>
          <Section title={`Code of version ${tool.version}`}>
            <Code text={tool.code} />
          </Section>
          <Section title="Schemas">
            <Value
              value={{ input: tool.manifest.input, ...(tool.manifest.output && { output: tool.manifest.output }) }}
            />
          </Section>
        </>
      ) : (
        tool && <p class="caution">The config now has a tool of this name, which runs get in its place.</p>
      )}
      <Section title="Versions">
        {versions.toReversed().map((each) => (
          <Version key={each.version} of={each} isShown={each.version === tool?.version} />
        ))}
      </Section>
    </div>
  );
}

function Version({ of, isShown }: { of: ToolVersion; isShown: boolean }): VNode {
  const { version, current, state, origin, usage, createdAt, tested } = of;
  const approver = origin.approval?.by;
  const name = `Version ${version}`;
  return (
    <div class="value version" aria-current={isShown}>
      <h4>
        {isShown ? name : <a href={linkWith({ version: String(version) })}>{name}</a>}{' '}
        {current && state === 'active' && <Badge>current</Badge>} {state !== 'active' && <Badge>{state}</Badge>}
      </h4>
      <p class="quiet">
        Made <When at={createdAt} /> in <RunLink id={origin.runId} />
        <Text>{`${origin.model ? ` by ${origin.model}` : ''}${approver ? `, approved by ${approver}` : ''}. `}</Text>
        {count(usage.calls, 'call')}, {count(usage.failures, 'failure')}.
      </p>
      <Bullets lines={usage.lastFailure ? [...tested, `Last failure: ${usage.lastFailure.message}`] : tested} />
    </div>
  );
}
