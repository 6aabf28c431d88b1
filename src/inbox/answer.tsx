/** The form that answers a question, and what became of the question. */
import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Answer, ApprovalDetails, QuestionKind, Settlement } from '../domain/approval.ts';
import type { Json } from '../domain/json.ts';
import { parseExactly } from '../domain/json-text.ts';
import { WireError } from '../domain/wire.ts';
import { send, url, type Me } from './api.ts';
import { Problem, Text } from './parts.tsx';

/** The second click of a double click, begun on something else, must not land on an answer. */
const ARMING_MS = 500;

const ENDINGS: Record<Settlement['status'], string> = {
  approved: 'Approved',
  denied: 'Denied',
  happened: 'Settled as happened',
  'not-happened': 'Settled as not happened',
  expired: 'Expired with no answer',
  withdrawn: 'Withdrawn by its run',
};

interface Form<Given> {
  no: string;
  yes: string;
  aboutNote: string;
  takesResult: boolean;
  answer(isYes: boolean, result: string): Given;
}

const YES_OR_NO: Form<Answer<'call'>> = {
  no: 'Deny',
  yes: 'Approve',
  aboutNote: '(optional; a denial passes it to the model)',
  takesResult: false,
  answer: (approved) => ({ approved }),
};

const FORMS: { [Kind in QuestionKind]: Form<Answer<Kind>> } = {
  call: YES_OR_NO,
  register: YES_OR_NO,
  outcome: {
    no: 'It did not happen',
    yes: 'It happened',
    aboutNote: '(optional)',
    takesResult: true,
    answer: (isYes, result) =>
      isYes ? { outcome: 'happened', result: parseResult(result) } : { outcome: 'not-happened' },
  },
};

/** What was typed outlasts a look at another page, and a reload. */
function useDraft(key: string): [string, (text: string) => void] {
  const [draft, setDraft] = useState(() => sessionStorage.getItem(key) ?? '');
  const change = (text: string): void => {
    setDraft(text);
    if (text === '') sessionStorage.removeItem(key);
    else sessionStorage.setItem(key, text);
  };
  return [draft, change];
}

function parseResult(text: string): Json | undefined {
  try {
    return text.trim() === '' ? undefined : parseExactly(text, 'the result');
  } catch (error) {
    if (error instanceof WireError) throw error;
    throw new Error('The result is not JSON. Put names and text in double quotes, as in {"id": "A7"}.');
  }
}

export type Answering = { me: Me; nextId?: string; onAnswer: () => void };

export function AnswerForm({ question, me, nextId, onAnswer }: Answering & { question: ApprovalDetails }): VNode {
  const { id, kind, settlement } = question;
  const form = FORMS[kind];
  const [note, setNote] = useDraft(`note:${id}`);
  const [result, setResult] = useDraft(`result:${id}`);
  const [state, setState] = useState<'arming' | 'ready' | 'sending' | 'sent'>('arming');
  const [problem, setProblem] = useState<string>();
  const onward = useRef<HTMLAnchorElement>(null);
  useEffect(() => {
    const timer = setTimeout(() => setState('ready'), ARMING_MS);
    return () => clearTimeout(timer);
  }, []);
  useEffect(() => {
    if (state === 'sent') onward.current?.focus();
  }, [state, settlement]);

  async function answer(isYes: boolean): Promise<void> {
    setState('sending');
    setProblem(undefined);
    try {
      await send(url`approvals/${id}/decision`, { ...form.answer(isYes, result), note: note.trim() || undefined });
      setNote('');
      setResult('');
      setState('sent');
    } catch (error) {
      setProblem((error as Error).message);
      setState('ready');
    }
    onAnswer();
  }

  const isOpen = !settlement && me.can.includes('decide');
  return (
    <div class="answer">
      <p role="status" class={`ending ${settlement?.status ?? ''}`}>
        {settlement && <Ending {...settlement} />}
        {!settlement && !isOpen && 'This token may read questions, but not answer them.'}
      </p>
      {isOpen && form.takesResult && (
        <label>
          Result <span class="quiet">(optional JSON: what the write returned, if it happened)</span>
          <input value={result} spellcheck={false} onInput={({ currentTarget }) => setResult(currentTarget.value)} />
        </label>
      )}
      {(isOpen || note !== '') && (
        <label>
          Note <span class="quiet">{isOpen ? form.aboutNote : '(not sent)'}</span>
          <textarea
            rows={2}
            maxLength={2000}
            value={note}
            onInput={({ currentTarget }) => setNote(currentTarget.value)}
          />
        </label>
      )}
      <Problem message={problem} />
      <div class="actions">
        {isOpen && (
          <button class="danger" disabled={state !== 'ready'} onClick={() => void answer(false)}>
            {form.no}
          </button>
        )}
        {isOpen && (
          <button class="primary" disabled={state !== 'ready'} onClick={() => void answer(true)}>
            {form.yes}
          </button>
        )}
        {settlement && (
          <a ref={onward} class="button" href={nextId ? url`#/questions/${nextId}` : url`#/runs/${question.runId}`}>
            {nextId ? 'Next question' : 'See the run'}
          </a>
        )}
      </div>
    </div>
  );
}

function Ending({ status, by, note }: Settlement): VNode {
  return (
    <>
      <strong>
        {ENDINGS[status]}
        {by && [' by ', <Text>{by}</Text>]}
      </strong>
      {note && [': ', <Text>{note}</Text>]}
    </>
  );
}
