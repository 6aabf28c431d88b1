/** Runs `examples/procurement` on a server and a store of its own, in a temporary folder. */
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Answer } from '../../domain/approval.ts';
import { launch } from '../follow.ts';
import { note } from '../output.ts';
import { canAsk } from '../prompt.ts';
import { Session } from '../session.ts';
import { shellQuote } from '../shell.ts';

const EXAMPLE = fileURLToPath(new URL('../../../examples/procurement/', import.meta.url));
const APPROVER = 'demo approver';

export async function demo(
  outer: Session,
  { file = join(EXAMPLE, 'prices.parquet') }: { file?: string },
): Promise<number> {
  // A shell that is set up for a real deployment must not send the demo there.
  for (const name of Object.keys(process.env)) {
    if (/^(TEMPORAL_(?!CLI_PATH)|TOOLWRIGHT_(DATABASE_URL|TOKEN))/.test(name)) delete process.env[name];
  }
  const task = (await readFile(join(EXAMPLE, 'task.txt'), 'utf8')).trim();
  const home = await mkdtemp(join(tmpdir(), 'toolwright-demo-'));
  const session = new Session({ json: outer.json, config: join(EXAMPLE, 'toolwright.config.ts') }, { home });
  // The commands that it prints reach the demo's own folder from any terminal.
  session.preamble = `TOOLWRIGHT_HOME=${shellQuote(session.settings.home)} `;
  const { interrupted } = session;
  try {
    const [model] = (await session.config()).models ?? [];
    note(`Task: ${task}`, 'bold');
    note(model?.provider === 'scripted' ? SCRIPTED : 'The model is Gemini.', 'yellow');
    note('The exchange-rate and ordering services are stand-ins, so no money moves.\n', 'yellow');
    const flags = { file: [file], answer: canAsk() ? undefined : approve };
    const exitCode = await launch(session, flags, (client, options) => client.run(task, options));
    if (!interrupted.aborted) note(`\nThe project that this ran is in ${EXAMPLE}`, 'dim');
    return exitCode;
  } finally {
    outer.answered = session.answered;
    await session.close();
    // An interrupted run can be picked up, as it has just been told.
    if (!interrupted.aborted) await rm(home, { recursive: true, force: true, maxRetries: 5 });
  }
}

const SCRIPTED =
  "There is no GEMINI_API_KEY, so the model's replies are scripted. The rest is really computed: the Temporal " +
  'workflow, the sandbox, the tests of the new tool and every figure.';

async function approve(): Promise<Answer> {
  note(
    `There is no terminal to ask, so the ${APPROVER} says yes, with the same signal that a person would send.`,
    'yellow',
  );
  return { approved: true, by: APPROVER };
}
