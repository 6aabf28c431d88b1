// What a model would say, for when there is no key. It holds no count: it has only what the tools give it.
import { scripted, type Cue } from 'toolwright';

interface Batch {
  revisions: { timestamp: string }[];
  next: number | null;
}

function questionOf({ request: { messages } }: Cue) {
  const task = messages[0]?.role === 'user' ? messages[0].text : '';
  const [, title = '', date = ''] = /"(.+)".* before ([\d-]+)/.exec(task) ?? [];
  return { title, date };
}

/** Asks for one batch a turn, and then counts what is in its conversation. */
function byDirectCalls(cue: Cue) {
  const { title, date } = questionOf(cue);
  const replies = cue.request.messages.flatMap((message) => (message.role === 'tool' ? message.replies : []));
  const batches = replies.map(({ text }) => JSON.parse(text) as Batch);
  const offset = batches.length === 0 ? 0 : batches.at(-1)!.next;
  if (offset !== null) return { call: 'list_revisions', args: { title, offset } };
  const count = batches.flatMap(({ revisions }) => revisions).filter(({ timestamp }) => timestamp < date).length;
  return { json: { count } };
}

/** Writes the loop, and sees only the number. */
function fromCode(cue: Cue) {
  if (cue.turn > 0) return { json: { count: Number(cue.replies[0]!.text) } };
  const { title, date } = questionOf(cue);
  const code = `let count = 0;
for (let offset = 0; offset !== null; ) {
  const { revisions, next } = await tools.list_revisions({ title: ${JSON.stringify(title)}, offset });
  count += revisions.filter(({ timestamp }) => timestamp < ${JSON.stringify(date)}).length;
  offset = next;
}
return count;`;
  return { call: 'run_code', args: { code } };
}

export const scriptedCounters = { direct: scripted(byDirectCalls), code: scripted(fromCode) };
