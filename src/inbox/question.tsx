/** All that a person needs in order to decide. */
import type { VNode } from 'preact';
import type { ApprovalDetails, QuestionKind, ApprovalPage } from '../domain/approval.ts';
import type { RunEvent } from '../domain/events.ts';
import type { RunSummary } from '../domain/run.ts';
import { AnswerForm, type Answering } from './answer.tsx';
import { get, url, useLive } from './api.ts';
import { Caution, Context, Facts, Problem, Prose, Section, Text, TimeLeft, Title, Value, When } from './parts.tsx';
import { Review } from './review.tsx';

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

interface Asked extends ApprovalDetails {
  run: RunSummary;
  /** Why results that the run got before it asked were less than ideal. */
  doubts: string[];
}

const SHOWN_DOUBTS = 5;

async function backgroundOf({ id, runId }: ApprovalDetails): Promise<Pick<Asked, 'run' | 'doubts'>> {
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

export function Question({ id, me, nextId, onAnswer }: Answering & { id: string }): VNode {
  const live = useLive<Asked>(
    id,
    (earlier) => load(id, earlier),
    ({ settlement }) => settlement !== undefined,
  );
  const question = live.value;
  if (!question) return <Problem message={live.error} />;
  const answered = (): void => {
    live.refresh();
    onAnswer();
  };
  return (
    <>
      <Details {...question} />
      <AnswerForm question={question} me={me} nextId={nextId} onAnswer={answered} />
    </>
  );
}

function Details(question: Asked): VNode {
  const { kind, tool, hint, runId, run, doubts, context } = question;
  const { name, hasOwnHint, Body } = KINDS[kind];
  const cut = (hasOwnHint && hint.indexOf('?') + 1) || hint.length;
  const facts = {
    [name]: <code>{tool}</code>,
    Run: (
      <Text as="a" href={url`#/runs/${runId}`}>
        {runId}
      </Text>
    ),
    Scope: <Text>{question.scope}</Text>,
    Asked: <When at={question.requestedAt} />,
    Deadline: !question.settlement && <TimeLeft until={question.expiresAt} />,
  };
  return (
    <div class="reading">
      <div>
        <Title>{hint.slice(0, cut)}</Title>
        <Text>{hint.slice(cut)}</Text>
      </div>
      <Facts class="strip" of={facts} />
      <Body {...question} />
      <Section title="Degraded results so far">
        {doubts.length > 0 && doubts.map((doubt) => <Caution message={doubt} />)}
      </Section>
      <Section title="The agent's task">{run.kind === 'agent' && <Prose text={run.title} />}</Section>
      <Context of={context} />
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
