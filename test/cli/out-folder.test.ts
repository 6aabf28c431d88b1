import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { OutFolder } from '../../src/cli/out-folder.ts';

const root = fs.mkdtempSync(join(tmpdir(), 'out-'));
afterAll(() => fs.rmSync(root, { recursive: true }));

function folderWith(files = {}) {
  const folder = fs.mkdtempSync(join(root, 'folder-'));
  const at = (name) => join(folder, name);
  for (const [name, content] of Object.entries(files)) fs.writeFileSync(at(name), content, { mode: 0o600 });
  /** Saves the files of one run, and gives what became of each. */
  async function save(written, options) {
    const out = new OutFolder(folder, options);
    const outcomes = [];
    for (const [path, text] of Object.entries(written)) outcomes.push(await out.save(path, Buffer.from(text)));
    return outcomes.map(({ status, as }) => as ?? status);
  }
  return { folder, at, save, read: (name) => fs.readFileSync(at(name), 'utf8') };
}

test('a file that holds something else is replaced only by force, and stays private', async () => {
  const { folder, at, save, read } = folderWith({ same: 'new', other: 'old', empty: '' });
  const written = { other: 'new', empty: 'new', same: 'new', 'a/b': 'new' };
  expect(await save(written)).toEqual(['kept', 'kept', 'same', 'a/b']);
  expect(Object.keys(written).map(read)).toEqual(['old', '', 'new', 'new']);

  expect(await save(written, { force: true })).toEqual(Object.keys(written));
  expect([read('other'), fs.statSync(at('other')).mode & 0o777]).toEqual(['new', 0o600]);
  expect(fs.readdirSync(folder)).toEqual(['a', 'empty', 'other', 'same']);
});

test('nothing outside the folder changes, by path or by link, even by force', async () => {
  const [{ at, save, read }, outside] = [folderWith(), folderWith({ target: 'old' })];
  fs.symlinkSync(outside.folder, at('folder'));
  fs.symlinkSync(outside.at('target'), at('link'));
  fs.symlinkSync(outside.at('absent'), at('dangling'));
  fs.linkSync(outside.at('target'), at('hard'));
  const links = { link: 'new', dangling: 'new', hard: 'new' };
  expect(await save(links)).toEqual(['kept', 'kept', 'kept']);

  const escapes = { '../a': 'new', [outside.at('a')]: 'new', 'folder/a': 'new' };
  expect(await save(escapes, { force: true })).toEqual(['blocked', 'blocked', 'blocked']);
  await save(links, { force: true });
  expect(Object.keys(links).map(read)).toEqual(['new', 'new', 'new']);
  expect([fs.readdirSync(outside.folder), outside.read('target')]).toEqual([['target'], 'old']);
});

test('force makes no file of a folder and no folder of a file, and the other files are saved', async () => {
  const { at, save, read } = folderWith({ file: 'old' });
  fs.mkdirSync(at('folder'));
  const written = { folder: 'new', 'file/a': 'new', ['n'.repeat(300)]: 'new', last: 'new' };
  expect(await save(written, { force: true })).toEqual(['blocked', 'blocked', 'blocked', 'last']);
  expect(read('file')).toBe('old');
});

test('a new file that the next command would run needs force too', async () => {
  const { folder, save } = folderWith();
  const written = { 'toolwright.config.ts': '', '.GIT/hooks/pre-commit': '', 'node_modules/zod/index.js': '' };
  expect([await save(written), fs.readdirSync(folder)]).toEqual([['live', 'live', 'live'], []]);
  expect(await save(written, { force: true })).toEqual(Object.keys(written));
});

test('two files whose names differ only in case are both saved, also where the disk takes them for one', async () => {
  const written = { 'A.txt': 'upper', 'a.txt': 'lower' };
  const plain = folderWith();
  expect((await plain.save(written)).map(plain.read)).toEqual(['upper', 'lower']);

  // On a disk that tells case, a hard link makes the two names one file.
  const { at, save, read } = folderWith({ 'A.txt': 'upper' });
  if (!fs.existsSync(at('a.txt'))) fs.linkSync(at('A.txt'), at('a.txt'));
  expect(await save(written, { force: true })).toEqual(['A.txt', 'a~2.txt']);
  expect([read('A.txt'), read('a~2.txt')]).toEqual(['upper', 'lower']);
});
