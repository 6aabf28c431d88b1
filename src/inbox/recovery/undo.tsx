import type { VNode } from 'preact';
import type { UndoPreview } from '../../domain/recovery.ts';
import { describeRules } from '../../domain/rules.ts';
import type { Me } from '../api.ts';
import { Text } from '../parts.tsx';
import type { Followed } from '../run/follow.ts';
import { openList, Sequel, usePreview } from './sequel.tsx';
import { UndoLists } from './undo-list.tsx';

export function Undo({ run, me }: { run: Followed; me: Me }): VNode {
  const live = usePreview<UndoPreview>(run, 'undo');
  const preview = live.value;
  const who = preview?.rules?.length ? `, which needs ${describeRules(preview.rules)}` : '';
  const isEmpty = preview?.undo.length === 0 && preview.open.length === 0;
  return (
    <Sequel
      run={run}
      me={me}
      type="undo"
      live={live}
      title="What an undo would do"
      words="Ask to undo"
      lacks={isEmpty ? 'There is no write that can be undone.' : undefined}
    >
      {preview && !preview.refusal && !isEmpty && (
        <Text as="p">{`An undo is a new run. It asks about this list, and undoes nothing until it has a yes${who}.`}</Text>
      )}
      {preview && <UndoLists undo={preview.undo} left={preview.left} before={[openList(preview)]} />}
    </Sequel>
  );
}
