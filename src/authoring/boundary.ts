/**
 * What may be said of real data to the model that writes a tool: its shape, and never its values. Data can hold
 * instructions, and a tool outlives the run that made it.
 */
/** What the engine and the sandbox say, without the values that they quote. */
const ENGINE_PHRASES = `
  Cannot read properties of undefined reading; Cannot read properties of null reading;
  Cannot set properties of undefined setting; Cannot set properties of null setting;
  is not a function or its return value is not iterable; is not a constructor; is not defined; is not async iterable;
  undefined is not iterable cannot read property Symbol Symbol iterator; object is not iterable; is not valid JSON;
  Cannot destructure property; as it is undefined; as it is null; Cannot convert undefined or null to object;
  Unexpected end of JSON input; in JSON at position; Maximum call stack size exceeded; Invalid time value;
  Invalid array length; Invalid string length; Invalid typed array length; Invalid regular expression;
  Cannot mix BigInt and other types use explicit conversions; Cannot convert a BigInt value to a number;
  Do not know how to serialize a BigInt; cannot be converted to a BigInt because it is not an integer;
  First argument to DataView constructor must be an ArrayBuffer; Offset is outside the bounds of the DataView;
  is outside the bounds of the buffer; Assignment to constant variable; Reduce of empty array with no initial value;
  Converting circular structure to JSON; Cannot convert object to primitive value; called on incompatible receiver;
  Cannot assign to read only property; must be called with a global RegExp; Cannot use in operator to search for`;

const WORD = /[\p{L}\p{N}_$]+/gu;
const ERROR_CLASS = /^(Type|Range|Syntax|Reference|URI|Aggregate)?Error\b:?/;
const MAX_MESSAGE_CHARS = 400;
const PHRASE_WORDS = 3;
const MAX_LONE_NAMES = 3;

/**
 * An error's message may quote the data that caused it. This keeps only phrases that the engine, the draft or its
 * `libraries` already hold, and a few names from the draft. Nothing is kept for not looking like data.
 */
export function redact(message: string, code: string, libraries: string[]): string {
  const [errorClass = ''] = ERROR_CLASS.exec(message) ?? [];
  const text = message.slice(errorClass.length, MAX_MESSAGE_CHARS);
  const words = [...text.matchAll(WORD)];
  const trusted = [ENGINE_PHRASES, code, ...libraries];
  const kept = new Set<number>();

  const length = Math.min(PHRASE_WORDS, words.length);
  for (let start = 0; length > 1 && start + length <= words.length; start++) {
    const phrase = words.slice(start, start + length).map(([word]) => word.replaceAll('$', '\\$'));
    const pattern = new RegExp(`(?<![\\w$])${phrase.join('[^\\w$]{1,4}')}(?![\\w$])`);
    if (trusted.some((source) => pattern.test(source))) phrase.forEach((_, offset) => kept.add(start + offset));
  }
  const names = new Set(code.match(WORD));
  const lone = [...words.keys()].filter((index) => !kept.has(index) && names.has(words[index]![0]));
  for (const index of lone.slice(0, MAX_LONE_NAMES)) kept.add(index);

  const pieces = words.map(({ 0: word, index: at }, index) => {
    if (!kept.has(index) || /^\p{N}/u.test(word)) return ' …';
    const joined = kept.has(index - 1) && text[at - 1] === '.';
    return `${joined ? '.' : ' '}${word}`;
  });
  return `${errorClass}${pieces.join('').replaceAll(/( …)+/g, ' …')}`.trim();
}
