import { existsSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { CONFIG_NAMES } from '../../config/settings.ts';
import { note } from '../output.ts';
import type { Session } from '../session.ts';

const STARTER = new URL('../../../examples/starter/', import.meta.url);
const PROGRAM = 'restock.js';

/** Never overwrites. A folder that has a config gets no starter program either, since that needs the starter's tools. */
export async function init(session: Session): Promise<void> {
  const kept = CONFIG_NAMES.filter((name) => existsSync(name));
  const created: string[] = [];
  for (const name of kept.length > 0 ? [] : [CONFIG_NAMES[0]!, PROGRAM]) {
    ((await create(name, await readFile(new URL(name, STARTER)))) ? created : kept).push(name);
  }
  const lines = [...created.map((name) => `Created ${name}`), ...kept.map((name) => `Kept the existing ${name}`)];
  session.answer({ created, kept }, lines.join('\n'));

  if (!created.includes(PROGRAM)) return;
  note(`\nWith no model:        ${session.command('exec', PROGRAM)}`);
  note(`With GEMINI_API_KEY:  ${session.command('run', 'Restock whatever is low')}`);
}

async function create(path: string, content: Uint8Array): Promise<boolean> {
  try {
    await writeFile(path, content, { flag: 'wx' });
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EEXIST') return false;
    throw error;
  }
}
