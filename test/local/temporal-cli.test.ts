import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { findTemporalCli } from '../../src/local/temporal-cli.ts';

const root = mkdtempSync(join(tmpdir(), 'cli-'));
afterAll(() => rmSync(root, { recursive: true }));
mkdirSync(join(root, 'decoy/temporal'), { recursive: true });
for (const name of ['temporal', 'named']) writeFileSync(join(root, name), '', { mode: 0o755 });

const PATH = [join(root, 'decoy'), root].join(delimiter);
const download = async () => '/downloaded';

test('TEMPORAL_CLI_PATH comes first, then PATH, then the download', async () => {
  expect(await findTemporalCli({ PATH, TEMPORAL_CLI_PATH: join(root, 'named') }, download)).toBe(join(root, 'named'));
  expect(await findTemporalCli({ PATH }, download)).toBe(join(root, 'temporal'));
  expect(await findTemporalCli({ PATH: join(root, 'decoy') }, download)).toBe('/downloaded');
});

test('a wrong TEMPORAL_CLI_PATH is named, not passed over', async () => {
  await expect(findTemporalCli({ PATH, TEMPORAL_CLI_PATH: root }, download)).rejects.toThrow(/not a program/);
});

test('with no CLI anywhere, the message says what to install', async () => {
  await expect(findTemporalCli({}, () => Promise.reject(new Error('offline')))).rejects.toThrow(/install it/);
});
