/** Why a run failed: its error, and the lines of code at which that arose. */
import type { VNode } from 'preact';
import type { Failure } from '../../domain/errors.ts';
import type { RanProgram, RunCode } from '../../domain/record.ts';
import { linkToLine } from '../address.ts';
import { get, url, useLive } from '../api.ts';
import { FailureView } from '../failure.tsx';
import { Problem, Section } from '../parts.tsx';
import type { Followed } from './follow.ts';
import { Source } from './source.tsx';

const LINES_AROUND = 3;

/** The run's own program, and then the made tools through which the error came. An agent's programs fail without ending it. */
function culprits({ programs }: RunCode, { kind }: Followed, error: Failure): RanProgram[] {
  const own = kind === 'program' && programs.find(({ tool }) => tool === undefined);
  const outer = programs.findLast(({ tool, error: its }) => its && tool !== undefined && tool === error.madeTool);
  const inner = outer ? programs.filter(({ path, error: its }) => its && path.startsWith(`${outer.path}/`)) : [];
  const all = [own && { ...own, error }, outer, inner.findLast((each) => each.error!.code === error.code)];
  return all.filter((each) => typeof each === 'object').filter((each) => each.error!.line !== undefined);
}

export function Cause({ run, error }: { run: Followed; error: Failure }): VNode {
  const { runId } = run;
  const hasCode = error.line !== undefined || error.madeTool !== undefined;
  const found = useLive(
    `${runId} ${run.finishedAt}`,
    async () => (hasCode ? culprits(await get<RunCode>(url`runs/${runId}/code`), run, error) : []),
    () => true,
  );
  return (
    <Section title="Why it failed">
      <FailureView error={error} />
      <Problem message={found.error} />
      {found.value?.map(({ path, tool, source, error: its }) => {
        const line = its!.line!;
        return (
          <>
            <p class="remark">
              <a href={linkToLine(runId, path, line)}>
                Line {line} of {tool === undefined ? 'the program' : `the made tool ${tool}`}
              </a>
            </p>
            <Source text={source} failed={line} from={line - LINES_AROUND} to={line + LINES_AROUND} />
          </>
        );
      })}
      {error.madeTool !== undefined && found.value?.every(({ tool }) => tool === undefined) && (
        <p class="remark">
          <a href={url`#/tools/${run.scope}/${error.madeTool}`}>See the made tool {error.madeTool}</a>
        </p>
      )}
    </Section>
  );
}
