import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** An empty folder for a database, in memory where the suite has found room. Each commit waits for its disk. */
export function scratchFolder(name: string) {
  return mkdtempSync(join(process.env.TEST_SCRATCH ?? tmpdir(), `${name}-`));
}
