// Puts one question to an agent twice. The only difference is the tool's `expose`.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createClient, createWorker, defineConfig, defineTool, ToolError, z } from 'toolwright';
import { scriptedCounters } from './scripted-counter.ts';
import { REVISIONS, startWiki, TITLE } from './wiki.ts';

const [date = '2020-01-01'] = process.argv.slice(2);
if (!z.iso.date().safeParse(date).success) {
  console.error(`"${date}" is not a date like 2020-01-01.`);
  process.exit(2);
}

const hasGeminiKey = Boolean(process.env.GEMINI_API_KEY?.trim() || process.env.GOOGLE_API_KEY?.trim());
const task = `How many revisions of the page "${TITLE}" were made before ${date}?`;
const Answer = z.object({ count: z.int() });
const Batch = z.object({
  revisions: z.array(z.object({ id: z.int(), timestamp: z.string(), user: z.string(), comment: z.string() })),
  next: z.int().nullable(),
});

function configFor(expose: 'direct' | 'code') {
  const listRevisions = defineTool({
    name: 'list_revisions',
    description: "A page's revisions, newest first, a hundred at a time. `next` is the offset of the next batch.",
    input: z.object({ title: z.string(), offset: z.int().min(0).default(0) }),
    output: Batch,
    effect: 'read',
    expose,
    async run({ title, offset }, { signal }) {
      const query = new URLSearchParams({ title, offset: String(offset) });
      const response = await fetch(`${wiki.url}/revisions?${query}`, { signal });
      if (!response.ok) throw new ToolError(`The wiki answered ${response.status}.`);
      return Batch.parse(await response.json());
    },
  });
  return defineConfig({
    // With no `models`, the key chooses Gemini.
    models: hasGeminiKey ? undefined : [scriptedCounters[expose]],
    tools: [listRevisions],
    agent: { tools: ['list_revisions'], createTools: false },
  });
}

async function measure(expose: 'direct' | 'code') {
  const worker = await createWorker({ config: configFor(expose), home });
  const working = worker.run();
  try {
    const run = await client.run(task, { output: Answer });
    const { result, error, usage } = await run.result();
    if (error) throw new Error(error.message);
    const events = await run.timeline();
    const bytes = events.reduce((sum, event) => sum + (event.type === 'model.replied' ? event.requestBytes : 0), 0);
    const sent = `${bytes.toLocaleString('en-US')} bytes sent to the model`;
    console.log(`${expose.padEnd(8)}${Answer.parse(result).count} revisions, ${usage.turns} turns, ${sent}`);
    return bytes;
  } finally {
    await worker.shutdown().then(() => working);
  }
}

const wiki = await startWiki();
const home = mkdtempSync(join(tmpdir(), 'revisions-'));
const client = await createClient({ home });
try {
  console.log(hasGeminiKey ? 'The model is Gemini.' : 'The model is scripted. Set GEMINI_API_KEY to use Gemini.');
  console.log(`${task} The wiki has ${REVISIONS.filter(({ timestamp }) => timestamp < date).length}.\n`);
  const ratio = (await measure('direct')) / (await measure('code'));
  console.log(`\nDirect calls sent ${ratio.toFixed(0)} times as much.`);
} finally {
  wiki.server.close();
  await client.close();
  rmSync(home, { recursive: true });
}
