/** What a release left behind: see record.ts. */
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { brotliDecompressSync } from 'node:zlib';

const FIXTURES = fileURLToPath(new URL('fixtures', import.meta.url));

export const RELEASES = readdirSync(FIXTURES);

/** Makes `home` the home that `release` left. */
export function unpack(release, engine, home) {
  const saved = join(FIXTURES, release, engine);
  mkdirSync(home, { recursive: true });
  for (const name of readdirSync(saved)) {
    writeFileSync(join(home, name.replace(/\.br$/, '')), brotliDecompressSync(readFileSync(join(saved, name))));
  }
  const read = (name) => readFileSync(join(home, name), 'utf8');
  return {
    read,
    /** By run, the id of the question that it waits on. */
    questions: JSON.parse(read('questions.json')),
    /** The writes that mention `word`, in the order that they were made, before the upgrade and since. */
    made: (word) =>
      read('book.txt')
        .split('\n')
        .filter((line) => line.includes(word)),
  };
}
