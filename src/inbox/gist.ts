/** Arguments on one line, for a row that must be told from its neighbours. */
import { isRecord, type Json } from '../domain/json.ts';
import { clip, oneLine } from '../domain/text.ts';

const MAX_VALUE_CHARS = 40;
/** How much of what two long values share is kept before their first difference. */
const LEAD_CHARS = 12;

type Field = [path: string, text: string];

function fieldsOf(value: Json, path = ''): Field[] {
  if (!isRecord(value)) return [[path, oneLine(typeof value === 'string' ? value : JSON.stringify(value))]];
  return Object.entries(value).flatMap(([name, item]) => fieldsOf(item, path === '' ? name : `${path}.${name}`));
}

function sharedLength(text: string, other = ''): number {
  let at = 0;
  while (at < text.length && text[at] === other[at]) at++;
  return at;
}

/** Those that differ among `alike` come first, and a long value is shown from where it differs. */
export function gistOf(args: Json, alike: Json[] = []): string {
  const others = alike.map((each) => new Map(fieldsOf(each)));
  const fields = fieldsOf(args).map(([path, text]) => {
    const differing = others.map((other) => other.get(path)).filter((other) => other !== text);
    const shared = Math.max(0, ...differing.map((other) => sharedLength(text, other)));
    const rest = shared < MAX_VALUE_CHARS - LEAD_CHARS ? text : `…${text.slice(shared - LEAD_CHARS).toWellFormed()}`;
    return { differs: differing.length, text: `${path && `${path}: `}${clip(rest, MAX_VALUE_CHARS)}` };
  });
  return fields
    .toSorted((a, b) => b.differs - a.differs)
    .map(({ text }) => text)
    .join(' · ');
}
