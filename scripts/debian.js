// Unpacks a Debian or Ubuntu package into a folder. Unlike an install, that needs no root and starts no service.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** Makes `folder/bin/NAME` run the package's `/usr/sbin/NAME`, with the libraries that the machine lacks. */
export function unpackServer(name, folder) {
  const [downloads, files, bin] = ['downloads', 'files', 'bin'].map((each) => join(folder, each));
  const archives = join(downloads, 'archives');
  const lists = join(downloads, 'lists');
  for (const each of [join(archives, 'partial'), join(lists, 'partial'), files, bin])
    mkdirSync(each, { recursive: true });

  const settings = [`Dir::Cache=${downloads}`, `Dir::State::Lists=${lists}`, 'Debug::NoLocking=true'];
  const apt = (...args) => run('apt-get', '-qq', ...settings.flatMap((each) => ['-o', each]), ...args);
  apt('update');
  apt('install', '--download-only', '--reinstall', '--no-install-recommends', name);
  for (const archive of readdirSync(archives).filter((file) => file.endsWith('.deb')))
    run('dpkg-deb', '--extract', join(archives, archive), files);
  rmSync(downloads, { recursive: true });

  const script = [
    '#!/bin/sh',
    'files=$(dirname "$0")/../files',
    `LD_LIBRARY_PATH=$(printf '%s:' "$files"/usr/lib/*-linux-*)$files/usr/lib exec "$files/usr/sbin/${name}" "$@"`,
  ];
  writeFileSync(join(bin, name), `${script.join('\n')}\n`, { mode: 0o755 });
}

function run(command, ...args) {
  execFileSync(command, args, { stdio: ['ignore', 'ignore', 'pipe'] });
}
