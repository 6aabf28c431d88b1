/** The files and logs of a run, as far as it has come. */
import type { VNode } from 'preact';
import type { RunFile } from '../../domain/run.ts';
import { count } from '../../domain/text.ts';
import { download, get, url, useAttempt, useLive } from '../api.ts';
import { Problem, Section, Some, Text } from '../parts.tsx';
import { Code } from '../value.tsx';

export function Output({ runId, isOver }: { runId: string; isOver: boolean }): VNode {
  const { value: [files, logs] = [[], []] } = useLive(
    `${runId} ${isOver}`,
    () => Promise.all([get<RunFile[]>(url`runs/${runId}/files`), get<string[]>(url`runs/${runId}/logs`)]),
    () => isOver,
  );
  const [problem, attempt] = useAttempt();
  const save = (path: string): void => attempt(download(url`runs/${runId}/file?path=${path}`, path.split('/').at(-1)!));
  const render = ({ path, bytes }: RunFile): VNode => (
    <li key={path}>
      <button class="link" onClick={() => save(path)}>
        <Text>{path}</Text>
      </button>{' '}
      <span class="quiet">{count(bytes, 'byte')}</span>
    </li>
  );
  return (
    <>
      <Section title="Files">
        {files.length > 0 && [
          <Some items={files} first={20} noun="file" render={render} />,
          <Problem message={problem} />,
        ]}
      </Section>
      <Section title="Logs">{logs.length > 0 && <Code text={logs.join('\n')} />}</Section>
    </>
  );
}
