import type { Score } from './evaluate.ts';

const MAX_FAULT_CHARS = 160;

type Figures = Pick<Score, 'turns' | 'inputTokens' | 'outputTokens' | 'seconds'>;

export const HEADING = line('', 'passed', ['turns', 'tokens in', 'tokens out', 'seconds']);

export function taskLine(score: Score): string {
  // A fault may quote the model, whose text must not drive the terminal.
  const fault = score.fault?.replaceAll(/\p{Cc}+/gu, ' ').slice(0, MAX_FAULT_CHARS);
  return `${line(score.id, score.passed ? 'yes' : 'no', figuresOf([score]))}${fault ? `  ${fault}` : ''}`;
}

/** A line for each group, and one for all. */
export function summaryLines(scores: Score[]): string[] {
  const groups = [...Map.groupBy(scores, ({ id }) => id.split('/')[0]!), ['all', scores] as const];
  return groups.map(([name, group]) =>
    line(name, `${group.filter(({ passed }) => passed).length}/${group.length}`, figuresOf(group)),
  );
}

function figuresOf(scores: Figures[]): number[] {
  const names = ['turns', 'inputTokens', 'outputTokens', 'seconds'] as const;
  return names.map((name) => scores.reduce((all, score) => all + score[name], 0));
}

function line(name: string, passed: string, figures: (number | string)[]): string {
  return `${name.padEnd(22)}${passed.padStart(6)}${figures.map((each) => String(each).padStart(12)).join('')}`;
}
