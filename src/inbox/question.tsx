/** All that a person needs in order to decide. */
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ApprovalDetails, QuestionKind, ApprovalPage, ToolReview } from '../domain/approval.ts';
import type { RunEvent } from '../domain/events.ts';
import { passedLast, type TestRun } from '../domain/made-tool.ts';
import type { RunSummary } from '../domain/run.ts';
import { count } from '../domain/text.ts';
import { AnswerForm } from './answer.tsx';
import { get, url, useLive, type Me } from './api.ts';
import { Badge, Bullets, Code, Fact, Problem, Prose, Section, Text, TimeLeft, Title, Value, When } from './parts.tsx';

interface Look {
  name: string;
  /** In the list. */
  hasBadge: boolean;
  /** Toolwright's own hints are a question and then its reasons. The user's stay whole. */
  hasOwnHint: boolean;
  Body: (question: ApprovalDetails) => VNode;
}

export const KINDS: Record<QuestionKind, Look> = {
  call: { name: 'Call', hasBadge: false, hasOwnHint: false, Body: Arguments },
  register: { name: 'New tool', hasBadge: true, hasOwnHint: true, Body: Review },
  outcome: { name: 'Unknown outcome', hasBadge: true, hasOwnHint: true, Body: Arguments },
};

interface Background {
  run: RunSummary;
  /** Why results that the run got before it asked were less than ideal. */
  doubts: string[];
}

type Asked = ApprovalDetails & Background;

const SHOWN_DOUBTS = 5;
const SHOWN_TESTS = 10;

async function backgroundOf({ id, runId }: ApprovalDetails): Promise<Background> {
  const [run, events] = await Promise.all([
    get<RunSummary>(url`runs/${runId}`),
    get<RunEvent[]>(url`runs/${runId}/events`),
  ]);
  const asked = events.find((event) => event.type === 'approval.requested' && event.approval.id === id)?.id ?? Infinity;
  const doubts = events.flatMap((event) =>
    event.id < asked && event.type === 'call.finished' && event.reason && event.confidence !== 'high'
      ? [`${event.tool}: ${event.reason}`]
      : [],
  );
  return { run, doubts: [...new Set(doubts)].slice(-SHOWN_DOUBTS) };
}

/** The arguments may be megabytes and never change, so they are fetched again only once it has left the list. */
async function load(id: string, earlier: Asked | undefined): Promise<Asked> {
  const listed = earlier && (await get<ApprovalPage>(url`approvals?runId=${earlier.runId}&limit=500`));
  if (earlier && listed?.approvals.some((each) => each.id === id)) return earlier;
  const question = await get<ApprovalDetails>(url`approvals/${id}`);
  return { ...(earlier ?? (await backgroundOf(question))), ...question };
}

export function Question(props: { id: string; me: Me; nextId?: string; onAnswer: () => void }): VNode {
  const { id, me, nextId, onAnswer } = props;
  const live = useLive<Asked>(
    id,
    (earlier) => load(id, earlier),
    ({ settlement }) => settlement !== undefined,
  );
  const question = live.value;
  const answered = (): void => {
    live.refresh();
    onAnswer();
  };
  return (
    <article class="detail">
      <a class="back" href="#/questions">
        ← All questions
      </a>
      {question ? <Details question={question} /> : <Problem message={live.error} />}
      {question && <AnswerForm question={question} me={me} nextId={nextId} onAnswer={answered} />}
    </article>
  );
}

function Details({ question }: { question: Asked }): VNode {
  const { kind, tool, hint, runId, run, doubts, context } = question;
  const { name, hasOwnHint, Body } = KINDS[kind];
  const cut = (hasOwnHint && hint.indexOf('?') + 1) || hint.length;
  return (
    <div class="reading">
      <div>
        <Title>{hint.slice(0, cut)}</Title>
        <Text>{hint.slice(cut)}</Text>
      </div>
      <dl class="strip">
        <Fact name={name}>
          <code>{tool}</code>
        </Fact>
        <Fact name="Run">
          <a href={url`#/runs/${runId}`}>
            <Text>{runId}</Text>
          </a>
        </Fact>
        <Fact name="Scope">
          <Text>{question.scope}</Text>
        </Fact>
        <Fact name="Asked">
          <When at={question.requestedAt} />
        </Fact>
        {!question.settlement && (
          <Fact name="Deadline">
            <TimeLeft until={question.expiresAt} />
          </Fact>
        )}
      </dl>
      <Body {...question} />
      {doubts.length > 0 && (
        <Section title="Degraded results so far">
          {doubts.map((doubt) => (
            <p class="caution">
              <Text>{doubt}</Text>
            </p>
          ))}
        </Section>
      )}
      {run.kind === 'agent' && (
        <Section title="The agent's task">
          <Prose text={run.title} />
        </Section>
      )}
      {Object.keys(context).length > 0 && (
        <Section title="Context">
          <Value value={context} />
        </Section>
      )}
    </div>
  );
}

function Arguments({ args }: ApprovalDetails): VNode {
  return (
    <Section title="Arguments">
      <Value value={args} />
    </Section>
  );
}

function Review({ args }: ApprovalDetails): VNode {
  const review = args as unknown as ToolReview;
  return (
    <>
      <Grants {...review} />
      {!!review.calls?.length && (
        <Section title="Versions that it calls">
          <Bullets lines={review.calls} />
        </Section>
      )}
      <Section title="Tests">
        <Bullets lines={review.evidence} />
        <Tests tests={review.tests ?? []} />
      </Section>
      {review.diff && (
        <Section title="Changes from the current version">
          <Code text={review.diff} isDiff />
        </Section>
      )}
      <Section title="Code">
        <Code text={review.code} />
      </Section>
      {review.input && (
        <Section title="Schemas">
          <Value value={{ input: review.input, ...(review.output && { output: review.output }) }} />
        </Section>
      )}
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
  return (
    <dl class="value facts">
      <Fact name="Does">
        <Text>{tool.description}</Text>
      </Fact>
      <Fact name="May call">{tool.uses.length === 0 ? 'No other tool' : <code>{tool.uses.join(', ')}</code>}</Fact>
      <Fact name="Effect">
        <Badge>{tool.effect}</Badge>
      </Fact>
      <Fact name="Confidence">
        <Badge>{tool.confidence}</Badge>
      </Fact>
      <Fact name="Hash">
        <code>{tool.hash}</code>
      </Fact>
    </dl>
  );
}
