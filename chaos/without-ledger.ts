/** Shows that chaos can fail: runs it on a temporary copy of the build in which a claim consults no ledger. */
import { spawnSync } from 'node:child_process';
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const PATCHES = [
  ['const row = await ledger.get(key);', 'const row = undefined;'],
  ['await repeats(source, argsHash, ledger)', '[]'],
] as const;

const root = join(import.meta.dirname, '..');
const copy = mkdtempSync(join(tmpdir(), 'no-ledger-'));
for (const name of ['package.json', 'bin', 'dist', 'chaos'])
  cpSync(join(root, name), join(copy, name), { recursive: true });
for (const name of ['node_modules', 'src', 'test']) symlinkSync(join(root, name), join(copy, name));

const claim = join(copy, 'dist/runtime/call/claim.js');
for (const [from, to] of PATCHES) {
  const code = readFileSync(claim, 'utf8');
  if (!code.includes(from)) throw new Error(`The claim no longer has "${from}"; update the patch.`);
  writeFileSync(claim, code.replace(from, to));
}

const { stdout } = spawnSync(process.execPath, [join(copy, 'chaos/main.ts'), ...process.argv.slice(2)], {
  stdio: ['ignore', 'pipe', 'inherit'],
  encoding: 'utf8',
});
rmSync(copy, { recursive: true });
process.stdout.write(stdout);
const caught = /"repeatedWrites": [1-9]/.test(stdout);
console.error(caught ? 'As it should, chaos failed without the ledger.' : 'Chaos found no repeated write.');
process.exitCode = caught ? 0 : 1;
