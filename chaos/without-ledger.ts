/** Shows that chaos can fail: runs it on a temporary copy of the build in which a claim consults no ledger. */
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT, runOnCopy } from './copy.ts';

const PATCHES = [
  ['const row = await ledger.get(key);', 'const row = undefined;'],
  ['await repeats(source, argsHash, ledger)', '[]'],
] as const;

const { figures } = await runOnCopy(ROOT, process.argv.slice(2), (copy) => {
  const claim = join(copy, 'dist/runtime/call/claim.js');
  for (const [from, to] of PATCHES) {
    const code = readFileSync(claim, 'utf8');
    if (!code.includes(from)) throw new Error(`The claim no longer has "${from}"; update the patch.`);
    writeFileSync(claim, code.replace(from, to));
  }
});
const caught = /"repeatedWrites": [1-9]/.test(figures);
console.error(caught ? 'As it should, chaos failed without the ledger.' : 'Chaos found no repeated write.');
process.exitCode = caught ? 0 : 1;
