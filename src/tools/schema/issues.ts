/** What a schema found wrong with a value, as one line. */
import { formatPath } from '../../domain/wire.ts';

export interface Issue {
  path: readonly PropertyKey[];
  message: string;
  code?: string;
  /** Of a zod union: the issues of each branch. */
  errors?: readonly (readonly Issue[])[];
}

const MAX_PROBLEMS = 5;
/** zod's message where no one has given another. */
const NO_CAUSE = 'Invalid input';

export function describeIssues(issues: readonly Issue[]): string {
  const causes = issues.flatMap(causesOf);
  const shown = causes
    .slice(0, MAX_PROBLEMS)
    .map(({ path, message }) => (path.length === 0 ? message : `${formatPath(path)}: ${message}`));
  if (causes.length > MAX_PROBLEMS) shown.push(`and ${causes.length - MAX_PROBLEMS} more`);
  return shown.join('; ');
}

/** For a union, the problems of the branch that the value is nearest to, or else what each branch expects. */
function causesOf(issue: Issue): Issue[] {
  if (!issue.errors?.length || issue.message !== NO_CAUSE) return [issue];
  const branches = issue.errors.map((branch) => branch.flatMap(causesOf));
  const near = branches.filter((branch) => !branch.some(isOtherKind));
  if (near.length === 0) {
    const messages = branches.map((branch) => branch.find(isOtherKind)!.message);
    const expected = messages.map((message) => message.replace(/^Invalid \w+: expected |, received \w+$/g, ''));
    const received = /, received \w+$/m.exec(messages.join('\n'))?.[0] ?? '';
    const message = `${NO_CAUSE}: expected ${[...new Set(expected)].join(' or ')}${received}`;
    return [{ path: issue.path, code: 'invalid_type', message }];
  }
  const [nearest] = near.toSorted((a, b) => wrongTags(a) - wrongTags(b) || a.length - b.length);
  return nearest!.map((cause) => ({ ...cause, path: [...issue.path, ...cause.path] }));
}

function isOtherKind({ path, code }: Issue): boolean {
  return path.length === 0 && (code === 'invalid_type' || code === 'invalid_value');
}

/** A field such as `kind: 'card'` says which branch was meant, however much else is wrong there. */
function wrongTags(branch: Issue[]): number {
  return branch.filter(({ path, code }) => path.length === 1 && code === 'invalid_value').length;
}
