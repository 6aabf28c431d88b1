/** Made tools and their versions. */
import type { VNode } from 'preact';
import {
  describeDependency,
  type MadeToolDetails,
  type MadeToolSummary,
  type ToolVersion,
} from '../domain/made-tool.ts';
import { count } from '../domain/text.ts';
import { url, useGet } from './api.ts';
import { Badge, Bullets, Caution, Problem, Row, Section, Split, Text, Title, When } from './parts.tsx';
import { Calls, Grants } from './review.tsx';
import { Code } from './value.tsx';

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
  const tool = useGet<MadeToolDetails>(url`tools/${name}?scope=${scope}`).value;
  const { value: versions, error } = useGet<ToolVersion[]>(url`tools/${name}/versions?scope=${scope}`);
  if (!versions) return <Problem message={error} />;
  return (
    <div class="reading">
      <Title>{scope === 'default' ? name : `${name}, in scope ${scope}`}</Title>
      {tool?.manifest ? (
        <>
          <Grants {...tool} description={tool.manifest.description} uses={tool.manifest.uses} />
          <Caution message={tool.stopped} />
          <Calls versions={tool.calls.map(describeDependency)} />
          <Section title={`Code of version ${tool.version}`}>
            <Code text={tool.code} />
          </Section>
        </>
      ) : (
        tool && <p class="caution">The config now has a tool of this name, which runs get in its place.</p>
      )}
      <Section title="Versions">{versions.toReversed().map(Version)}</Section>
    </div>
  );
}

function Version({ version, current, state, origin, usage, createdAt, tested }: ToolVersion): VNode {
  const approver = origin.approval?.by;
  return (
    <div key={version} class="value version">
      <h4>
        Version {version} {current && state === 'active' && <Badge>current</Badge>}{' '}
        {state !== 'active' && <Badge>{state}</Badge>}
      </h4>
      <p class="quiet">
        Made <When at={createdAt} /> in{' '}
        <Text as="a" href={url`#/runs/${origin.runId}`}>
          {origin.runId}
        </Text>
        <Text>{`${origin.model ? ` by ${origin.model}` : ''}${approver ? `, approved by ${approver}` : ''}. `}</Text>
        {count(usage.calls, 'call')}, {count(usage.failures, 'failure')}.
      </p>
      <Bullets lines={usage.lastFailure ? [...tested, `Last failure: ${usage.lastFailure.message}`] : tested} />
    </div>
  );
}
