/** A schema's pattern is meant to be JavaScript's, and is often Python's, Go's, Java's or PCRE's. */

/** An escape, a whole character class, or the start of one of Python's named groups. */
const TOKEN = /\\[^]|\[(?:\\[^]|[^\]\\])*\]|\(\?P</gu;
const ANCHORS: Partial<Record<string, string>> = { '\\A': '^', '\\z': '$', '\\Z': '$', '(?P<': '(?<' };
/** JavaScript reads these in a class as plain characters: `[[:alpha:]]`, `[a-z&&[^x]]`, `[]x]`. */
const FOREIGN_CLASS = /^\[\^?\]|.\[[^\]]|&&/u;

/** What engines disagree on, and the texts on which it shows. */
const DISPUTES: [inPattern: RegExp, inText: RegExp][] = [
  // To Python and Rust, `\w` takes "ë" and `\d` takes "٣".
  [/\\[wdsbp]|\(\?[a-z]*i/i, /\P{ASCII}/u],
  // To Python, Java and PCRE, `$` also matches before a last newline.
  [/\$/, /\n$/],
  [/\./, /[\r\u2028\u2029]/],
];

export function compiles(pattern: string): boolean {
  try {
    return Boolean(new RegExp(pattern, 'u'));
  } catch {
    return false;
  }
}

/** The pattern as JavaScript spells it, under the `u` flag, unless it has no such spelling. */
export function translate(pattern: string): string | undefined {
  let isForeign = false;
  const translated = pattern.replace(/^\(\?([ims]+)\)([^]*)$/, '(?$1:$2)').replace(TOKEN, (token) => {
    if (!token.startsWith('[')) return ANCHORS[token] ?? plainEscape(token);
    isForeign ||= FOREIGN_CLASS.test(token.replace(/\\[^]/gu, '_'));
    // Beside `\w`, a hyphen makes no range.
    return token.replace(/-?\\[wdsWDS]-?|\\[^]/gu, (part) =>
      /[wdsWDS]/.test(part) ? part.replaceAll('-', '\\-') : part === '\\-' ? part : plainEscape(part),
    );
  });
  return !isForeign && compiles(translated) ? translated : undefined;
}

/** Whether there is a text that the pattern's own engine may judge otherwise than JavaScript. */
export function isDisputed(pattern: string): boolean {
  return DISPUTES.some(([inPattern]) => inPattern.test(pattern));
}

/** Refuses only a text that any engine would. */
export function tolerantTest(pattern: string): (text: string) => boolean {
  const regex = new RegExp(pattern, 'u');
  const doubts = DISPUTES.filter(([inPattern]) => inPattern.test(pattern));
  return (text) => doubts.some(([, inText]) => inText.test(text)) || regex.test(text);
}

/** Other engines let any punctuation be escaped, as in `\:`. */
function plainEscape(escape: string): string {
  if (/[A-Za-z\d^$\\.*+?()[\]{}|/]/.test(escape.slice(1))) return escape;
  return `\\u{${escape.codePointAt(1)!.toString(16)}}`;
}
