/** The list of questions. It changes by itself; the question beside it changes only when a person picks another. */
import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { ApprovalPage } from '../domain/approval.ts';
import { clip } from '../domain/text.ts';
import { url, useGet, type Me } from './api.ts';
import { Badge, Row, Split, Text, TimeLeft } from './parts.tsx';
import { KINDS, Question } from './question.tsx';

const PAGE = 50;

export function Questions({ me, id, onAnswer }: { me: Me; id?: string; onAnswer: () => void }): VNode {
  const [{ search, offset }, setView] = useState({ search: '', offset: 0 });
  const { value: page, refresh } = useGet<ApprovalPage>(url`approvals?limit=${PAGE}&offset=${offset}&search=${search}`);
  const { total = 0, approvals = [] } = page ?? {};
  useEffect(() => {
    if (page && offset > 0 && offset >= total)
      setView({ search, offset: Math.max(0, Math.ceil(total / PAGE) - 1) * PAGE });
  }, [page]);

  const turnTo = (first: number): void => {
    setView({ search, offset: first });
    scrollTo(0, 0);
  };

  // An answered question leaves the list, so the next is remembered from when it was last there.
  const [following, setFollowing] = useState<string[]>([]);
  useEffect(() => {
    const at = approvals.findIndex((each) => each.id === id);
    if (at >= 0) setFollowing(approvals.slice(at + 1).map((each) => each.id));
  }, [page, id]);
  const others = approvals.filter((each) => each.id !== id);
  const next = others.find((each) => following.includes(each.id)) ?? others[0];

  const list = (
    <>
      <div class="bar">
        <input
          type="search"
          aria-label="Search questions"
          placeholder="Search questions"
          maxLength={200}
          value={search}
          onInput={({ currentTarget }) => setView({ search: currentTarget.value, offset: 0 })}
        />
      </div>
      {page && total === 0 && <p class="empty">{search ? 'No question matches.' : 'Nothing waits for an answer.'}</p>}
      <ul class="rows" key={offset}>
        {approvals.map((question) => (
          <Row key={question.id} href={url`#/questions/${question.id}`} title={clip(question.hint, 200)}>
            {KINDS[question.kind].hasBadge && <Badge>{KINDS[question.kind].name}</Badge>}
            <code>{question.tool}</code>
            {question.scope !== 'default' && <Text>{question.scope}</Text>}
            <TimeLeft until={question.expiresAt} />
          </Row>
        ))}
      </ul>
      {total > PAGE && (
        <nav class="bar pages" aria-label="Pages">
          <button disabled={offset === 0} onClick={() => turnTo(offset - PAGE)}>
            Older
          </button>
          <span>
            {(offset + 1).toLocaleString()}–{Math.min(offset + PAGE, total).toLocaleString()} of{' '}
            {total.toLocaleString()}
          </span>
          <button disabled={offset + PAGE >= total} onClick={() => turnTo(offset + PAGE)}>
            Newer
          </button>
        </nav>
      )}
    </>
  );
  const answered = (): void => {
    refresh();
    onAnswer();
  };
  return (
    <Split
      title="Questions"
      things="questions"
      list={list}
      chosen={!!id && <Question key={id} id={id} me={me} nextId={next?.id} onAnswer={answered} />}
      prompt={total > 0 ? 'Pick a question to answer it.' : 'Questions appear here as runs ask them.'}
    />
  );
}
