import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ApprovalDetails } from '../domain/approval.ts';
import { isRecord } from '../domain/json.ts';
import type { Changing } from './changes.ts';
import { EditDialog } from './edit/dialog.tsx';
import { Section } from './parts.tsx';
import { Value } from './value.tsx';

/** A single call's, with any edit of them. */
export function Arguments({ question, changes, onChange }: Changing & { question: ApprovalDetails }): VNode {
  const [isEditing, setEditing] = useState(false);
  const schema = question.inputs?.[question.tool];
  const original = question.given ?? question.args;
  const canEdit = onChange && schema && isRecord(original);
  return (
    <>
      <Section title={changes.args ? 'Arguments, as edited' : 'Arguments'}>
        <Value value={changes.args ?? question.args} />
        {canEdit && (
          <div class="actions start">
            <button onClick={() => setEditing(true)}>Edit arguments</button>
          </div>
        )}
      </Section>
      <Section title="Arguments, as asked">{changes.args && <Value value={original} />}</Section>
      {canEdit && isEditing && (
        <EditDialog
          title={`Edit the call of ${question.tool}`}
          schema={schema}
          original={original}
          edit={changes.args}
          onSave={(args) => onChange(args ? { args } : {})}
          onClose={() => setEditing(false)}
        />
      )}
    </>
  );
}
