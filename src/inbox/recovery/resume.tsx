import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { RunCode } from '../../domain/record.ts';
import type { ResumePreview } from '../../domain/recovery.ts';
import { count } from '../../domain/text.ts';
import { get, url, useLive, type Me } from '../api.ts';
import { useDraft } from '../drafts.ts';
import { Problem, Text } from '../parts.tsx';
import type { Followed } from '../run/follow.ts';
import { JobWrites } from './job-writes.tsx';
import { openList, Sequel, usePreview } from './sequel.tsx';

const FROM_THE_TOP =
  'The corrected program runs from the top, with the same input. A call with the tool and arguments of a done write reuses it.';
const ROWS = { fewest: 6, most: 24 };

async function sourceOf(runId: string): Promise<string> {
  const { programs } = await get<RunCode>(url`runs/${runId}/code`);
  return programs.find(({ tool }) => tool === undefined)?.source ?? '';
}

export function Resume({ run, me }: { run: Followed; me: Me }): VNode {
  const live = usePreview<ResumePreview>(run, 'resume');
  const preview = live.value;
  const [draft, setDraft] = useDraft<string | null>(`code:${run.runId}`, null);
  const [wantsCode, setWantsCode] = useState(draft !== null);
  const [wantsPlan, setWantsPlan] = useState(false);
  const hasCode = preview?.code === 'required' || (preview?.code === 'optional' && wantsCode);
  const source = useLive(
    String(hasCode),
    async () => (hasCode ? sourceOf(run.runId) : undefined),
    () => true,
  );
  const code = hasCode ? (draft ?? source.value ?? '') : undefined;
  const isOpen = preview !== undefined && !preview.refusal && me.can.includes('start');
  const tick = (words: string, isTicked: boolean, onChange: (isTicked: boolean) => void): VNode => (
    <label class="option">
      <input type="checkbox" checked={isTicked} onChange={() => onChange(!isTicked)} /> {words}
    </label>
  );
  return (
    <Sequel
      run={run}
      me={me}
      type="resume"
      live={live}
      title="What a resume would do"
      words={hasCode ? 'Resume with this code' : 'Resume'}
      body={{ code, plan: wantsPlan || undefined }}
      lacks={code?.trim() === '' ? 'Give the corrected program.' : undefined}
      onStart={() => setDraft(null)}
    >
      {isOpen && <Text as="p">{hasCode && preview.code === 'optional' ? FROM_THE_TOP : preview.how}</Text>}
      {isOpen && !wantsPlan && preview.unusedLines > 0 && (
        <p>Its plan has {count(preview.unusedLines, 'approved line')} left, for which nobody is asked again.</p>
      )}
      {preview && (
        <JobWrites
          lists={[openList(preview), { name: 'done', title: 'Done, and not made again', writes: preview.done }]}
        />
      )}
      {isOpen && (
        <div class="plain">
          {tick('Show the writes that are left as a plan, and ask first', wantsPlan, setWantsPlan)}
          {preview.code === 'optional' && tick('Correct the program', wantsCode, setWantsCode)}
        </div>
      )}
      {isOpen && code !== undefined && (
        <label>
          Corrected program
          <textarea
            class="editor"
            rows={Math.min(Math.max(code.split('\n').length + 1, ROWS.fewest), ROWS.most)}
            autocomplete="off"
            autocapitalize="off"
            spellcheck={false}
            disabled={draft === null && source.value === undefined && !source.error}
            value={code}
            onInput={({ currentTarget }) => setDraft(currentTarget.value)}
          />
        </label>
      )}
      <Problem message={source.error} />
    </Sequel>
  );
}
