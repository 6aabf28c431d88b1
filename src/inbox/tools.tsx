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
import { Badge, Bullets, Code, Problem, Row, Section, Split, Text, Title, When } from './parts.tsx';
import { Grants } from './question.tsx';

export function Tools({ scope, name }: { scope?: string; name?: string }): VNode {
  const tools = useGet<MadeToolSummary[]>('made-tools').value;
  const list = (
    <>
      <p class="bar quiet">Made tools</p>
      {tools?.length === 0 && <p class="empty">No tool has been made yet.</p>}
      <ul class="rows">
        {tools?.map((tool) => (
          <Row key={`${tool.name} ${tool.scope}`} href={url`#/tools/${tool.scope}/${tool.name}`}>
            <strong>{tool.name}</strong>
            <span class="meta">
              <Badge>{tool.state}</Badge>
              <span>version {tool.version}</span>
              {tool.scope !== 'default' && <Text>{tool.scope}</Text>}
              <When at={tool.createdAt} />
            </span>
          </Row>
        ))}
      </ul>
    </>
  );
  const detail = !!scope && !!name && <Tool key={`${name} ${scope}`} scope={scope} name={name} />;
  return <Split title="Made tools" list={list} detail={detail} prompt="Pick a tool to see its code and versions." />;
}

function Tool({ scope, name }: { scope: string; name: string }): VNode {
  const tool = useGet<MadeToolDetails>(url`tools/${name}?scope=${scope}`).value;
  const { value: versions, error } = useGet<ToolVersion[]>(url`tools/${name}/versions?scope=${scope}`);
  return (
    <article class="detail">
      <a class="back" href="#/tools">
        ← All tools
      </a>
      {!versions && <Problem message={error} />}
      {versions && (
        <div class="reading">
          <Title>{scope === 'default' ? name : `${name}, in scope ${scope}`}</Title>
          {tool?.manifest ? (
            <>
              <Grants {...tool} description={tool.manifest.description} uses={tool.manifest.uses} />
              {tool.stopped && (
                <p class="caution">
                  <Text>{tool.stopped}</Text>
                </p>
              )}
              {tool.calls.length > 0 && (
                <Section title="Versions that it calls">
                  <Bullets lines={tool.calls.map(describeDependency)} />
                </Section>
              )}
              <Section title={`Code of version ${tool.version}`}>
                <Code text={tool.code} />
              </Section>
            </>
          ) : (
            tool && <p class="caution">The config now has a tool of this name, which runs get in its place.</p>
          )}
          <Section title="Versions">{versions.toReversed().map(Version)}</Section>
        </div>
      )}
    </article>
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
        <a href={url`#/runs/${origin.runId}`}>
          <Text>{origin.runId}</Text>
        </a>
        <Text>{`${origin.model ? ` by ${origin.model}` : ''}${approver ? `, approved by ${approver}` : ''}. `}</Text>
        {count(usage.calls, 'call')}, {count(usage.failures, 'failure')}.
      </p>
      <Bullets lines={usage.lastFailure ? [...tested, `Last failure: ${usage.lastFailure.message}`] : tested} />
    </div>
  );
}
