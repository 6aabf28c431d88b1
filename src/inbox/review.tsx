/** What a person sees of a made tool before it is registered. */
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ApprovalDetails, ToolReview } from '../domain/approval.ts';
import { passedLast, type TestRun } from '../domain/made-tool.ts';
import { count } from '../domain/text.ts';
import { Badge, Bullets, Facts, Section, Text } from './parts.tsx';
import { Code, Value } from './value.tsx';

const SHOWN_TESTS = 10;

export function Review({ question }: { question: ApprovalDetails }): VNode {
  const review = question.args as unknown as ToolReview;
  const { input, output } = review;
  return (
    <>
      <Grants {...review} />
      <Calls versions={review.calls ?? []} />
      <Section title="Tests">
        <Bullets lines={review.evidence} />
        <Tests tests={review.tests ?? []} />
      </Section>
      <Section title="Changes from the current version">{review.diff && <Code text={review.diff} isDiff />}</Section>
      <Section title="Code">
        <Code text={review.code} />
      </Section>
      <Section title="Schemas">{input && <Value value={{ input, ...(output && { output }) }} />}</Section>
    </>
  );
}

function Tests({ tests }: { tests: TestRun[] }): VNode {
  const [max, setMax] = useState(SHOWN_TESTS);
  const sorted = passedLast(tests);
  return (
    <>
      {sorted.slice(0, max).map(({ label, status, note, ...values }) => (
        <div class="test">
          <h4>
            {label} <Badge>{status}</Badge>
          </h4>
          {Object.keys(values).length > 0 && <Value value={values} />}
          {note && <p class="quiet">{note}</p>}
        </div>
      ))}
      {tests.length > max && (
        <button onClick={() => setMax(max * 5)}>Show more ({count(tests.length - max, 'test')} left)</button>
      )}
    </>
  );
}

export function Grants(tool: Pick<ToolReview, 'description' | 'uses' | 'effect' | 'confidence' | 'hash'>): VNode {
  const facts = {
    Does: <Text>{tool.description}</Text>,
    'May call': tool.uses.length === 0 ? <>No other tool</> : <code>{tool.uses.join(', ')}</code>,
    Effect: <Badge>{tool.effect}</Badge>,
    Confidence: <Badge>{tool.confidence}</Badge>,
    Hash: <code>{tool.hash}</code>,
  };
  return <Facts class="value facts" of={facts} />;
}

export function Calls({ versions }: { versions: string[] }): VNode {
  return <Section title="Versions that it calls">{versions.length > 0 && <Bullets lines={versions} />}</Section>;
}
