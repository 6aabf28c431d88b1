import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { identifyConfig, locateConfig, rememberConfig } from '../../src/local/known-configs.ts';

const root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'configs-')));
afterAll(() => fs.rmSync(root, { recursive: true }));

function diskWith(...files) {
  const disk = fs.mkdtempSync(join(root, 'disk-'));
  const at = (path) => join(disk, path);
  function write(path) {
    fs.mkdirSync(dirname(at(path)), { recursive: true });
    fs.writeFileSync(at(path), '');
  }
  files.forEach(write);
  /** The label that a command in `folder` gives its runs. */
  function use(folder, { config, home = `${folder}/.toolwright` } = {}) {
    const known = identifyConfig(at(home), at(folder), config);
    fs.mkdirSync(at(home), { recursive: true });
    rememberConfig(at(home), known);
    return known.label;
  }
  return { at, write, use, move: (from, to) => fs.renameSync(at(from), at(to)) };
}

test('each file has one label, however it is named, and no other file has it', () => {
  const others = ['toolwright.config.js', 'staging.mjs', 'eu/staging.mjs', 'prüfen 2.ts'];
  const { at, use } = diskWith('a/toolwright.config.ts', ...others.map((name) => `a/${name}`));
  const labels = [use('a'), ...others.map((config) => use('a', { config }))];
  expect(new Set(labels).size).toBe(5);

  fs.symlinkSync('staging.mjs', at('a/current.mjs'));
  for (const config of ['./eu/../staging.mjs', at('a/staging.mjs'), 'current.mjs']) {
    expect(use('a', { config })).toBe(labels[2]);
  }
});

test('a project keeps its label when it is moved or copied with its home', () => {
  const { at, use, move } = diskWith('a/toolwright.config.ts');
  const label = use('a');
  move('a', 'b');
  expect(use('b')).toBe(label);
  fs.cpSync(at('b'), at('c'), { recursive: true });
  expect(use('c')).toBe(label);
});

test('folders that share a home keep their own labels when they swap names', () => {
  const { use, move } = diskWith('a/toolwright.config.ts', 'b/toolwright.config.ts');
  const labels = () => ['a', 'b'].map((folder) => use(folder, { home: 'home' }));
  const [a, b] = labels();
  expect(a).not.toBe(b);
  move('a', 'spare');
  move('b', 'a');
  move('spare', 'b');
  expect(labels()).toEqual([b, a]);
});

test('a label passes to a config that is added or given another ending, and not to a second one or to none', () => {
  const { at, write, use, move } = diskWith('a/notes.txt');
  const label = use('a');
  write('a/toolwright.config.js');
  expect(use('a')).toBe(label);
  move('a/toolwright.config.js', 'a/toolwright.config.ts');
  expect(locateConfig(at('a/.toolwright'), label).file).toBe(at('a/toolwright.config.ts'));
  expect(use('a')).toBe(label);

  write('a/toolwright.config.mjs');
  expect(use('a', { config: 'toolwright.config.mjs' })).not.toBe(label);
  for (const ending of ['ts', 'mjs']) fs.rmSync(at(`a/toolwright.config.${ending}`));
  expect(use('a')).not.toBe(label);
});
