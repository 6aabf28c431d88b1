import { ToolwrightError } from '../domain/errors.ts';

/** On an older Node the native modules would crash the process, with no message at all. */
export function checkNode(): void {
  const { node } = process.versions;
  if (parseInt(node) >= 24) return;
  throw new ToolwrightError(
    'unavailable',
    `Toolwright needs Node 24 or newer (https://nodejs.org); this is Node ${node}.`,
  );
}
