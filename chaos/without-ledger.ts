/** Shows that chaos can fail: runs it on a temporary copy of the build in which a claim consults no ledger. */
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT, runOnCopy } from './copy.ts';

const PATCHES = [
  ['const mine = row !== undefined && isOwn(claimant, row);', 'const mine = false;'],
  ["const standing = row?.status === 'failed' ? undefined : row;", 'const standing = undefined;'],
  ['await historyOf(ledger, claimant, terms)', '{ identical: false, unknown: false, spent: 0 }'],
] as const;

const { figures } = await runOnCopy(ROOT, process.argv.slice(2), (copy) => {
  const ledger = join(copy, 'dist/calls/ledger.js');
  for (const [from, to] of PATCHES) {
    const code = readFileSync(ledger, 'utf8');
    if (!code.includes(from)) throw new Error(`The claim no longer has "${from}"; update the patch.`);
    writeFileSync(ledger, code.replace(from, to));
  }
});
const caught = /"repeatedWrites": [1-9]/.test(figures);
console.error(caught ? 'As it should, chaos failed without the ledger.' : 'Chaos found no repeated write.');
process.exitCode = caught ? 0 : 1;
