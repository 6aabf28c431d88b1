import { ToolError } from '../domain/errors.ts';
import { clip } from '../domain/text.ts';

/** What common file systems take, so that every file of a run can be saved to a folder. */
const MAX_NAME_BYTES = 255;
const MAX_PATH_BYTES = 1024;

/**
 * The one spelling of a path among a run's files: `./out//a.csv` is `out/a.csv`. Joined to a folder, the result stays
 * inside it. Throws `invalid_input` for any other path.
 */
export function runFilePath(path: string): string {
  const names = path
    .normalize('NFC')
    .split('/')
    .filter((name) => name !== '' && name !== '.');
  const problem = problemOf(path, names);
  if (problem === undefined) return names.join('/');
  throw new ToolError(
    `The path ${JSON.stringify(clip(path, 100))} ${problem}. Give a relative path, such as "out/report.csv".`,
    { code: 'invalid_input' },
  );
}

function problemOf(path: string, names: string[]): string | undefined {
  if (names.length === 0 || path.endsWith('/')) return 'names no file';
  if (path.startsWith('/') || /^[A-Za-z]:/.test(names[0]!)) return 'is absolute';
  if (path.includes('\\')) return 'has a backslash';
  if (/[\p{Cc}\p{Cs}\p{Bidi_Control}]/u.test(path)) return 'has a control character';
  // Windows drops the spaces that end a name.
  if (names.some((name) => name.trimEnd() === '..')) return 'has ".."';
  if (Buffer.byteLength(path) > MAX_PATH_BYTES || names.some((name) => Buffer.byteLength(name) > MAX_NAME_BYTES)) {
    return `is too long (the limit is ${MAX_NAME_BYTES} bytes a name, and ${MAX_PATH_BYTES} in all)`;
  }
  return undefined;
}
