/** Text as the terms that search compares. */
import { stemmer } from 'stemmer';

/** Words that say nothing of what a tool is for. */
const STOP_WORDS = new Set(
  `a about also am an and any are as at be been but by can could d did do does for from had has have he hello her hey hi
  him his how i if in into is it its just kindly ll m may me might my need of on or our please re s shall she should so
  some t than thank thanks that the their them then there these they this those to us ve want was we were what when
  where which who whom why will with would you your`.split(/\s+/),
);

/** Scripts that put no spaces between words, or join particles to them. Pairs of characters need no dictionary. */
const UNSPACED = String.raw`\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}`;
const WORD = new RegExp(String.raw`([[${UNSPACED}]&&[\p{L}\p{M}]]+)|[[\p{L}\p{M}]--[${UNSPACED}]]+|\p{N}+`, 'gv');
const CAMEL_HUMP = /(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/gu;
/** Accents and vowel points, which people leave out when they type. In other scripts a mark is part of the letter. */
const OPTIONAL_MARKS = /(?<=[\p{sc=Latin}\p{sc=Greek}\p{sc=Cyrillic}\p{sc=Arabic}\p{sc=Hebrew}])\p{M}+/gu;

export function termsOf(text: string): string[] {
  const plain = text.normalize('NFKD').replace(OPTIONAL_MARKS, '').normalize('NFC').replace(CAMEL_HUMP, ' ');
  return [...plain.toLowerCase().matchAll(WORD)].flatMap(([word, unspaced]) => {
    if (unspaced) return pairsOf(word);
    return STOP_WORDS.has(word) ? [] : stemmer(word);
  });
}

function pairsOf(run: string): string[] {
  const characters = Array.from(run);
  const pairs = characters.slice(1).map((second, index) => `${characters[index]}${second}`);
  return [...pairs, ...characters.filter((each) => characters.length === 1 || /\p{sc=Han}/u.test(each))];
}
