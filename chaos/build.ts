/** What the build under test can do. `--against` may name one from before there were plans or undos. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';

export const HAS_PLANS = existsSync(join(import.meta.dirname, '../dist/plans'));
export const HAS_JOBS = existsSync(join(import.meta.dirname, '../dist/recovery'));
