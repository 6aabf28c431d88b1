import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { createSearchIndex } from '../../src/tools/search.ts';

const tool = (name, description, properties = {}) => ({ name, description, input: { json: { properties } } });
const catalog = [
  tool('refund_order', 'Give a customer their money back'),
  tool('list_orders', 'List orders, with order totals and order dates'),
  tool('github__createPullRequest', 'Propose a change'),
  tool('convert', 'Change units', { to: { enum: ['celsius', 'kelvin'] } }),
  tool('ship', 'Send a parcel', { to: { items: { properties: { postcode: { description: 'Postal district' } } } } }),
  tool('get_configuration', 'Read settings'),
  tool('who_am_i', 'The signed-in account'),
  tool('zh', '查询城市的天气预报'),
  tool('ja', 'メールを送信します'),
  tool('ko', '주문을 취소합니다'),
  tool('th', 'ค้นหาร้านอาหารใกล้เคียง'),
  tool('ru', 'Получить курс валюты'),
  tool('ar', 'إرسال رِسَالَة نصية'),
  tool('hi', 'मौसम की जानकारी'),
  tool('fr', 'Réserver un hôtel'),
];
const index = createSearchIndex(catalog);
const names = (query, limit) => index.search(query, limit).map(({ name }) => name);

test.each([
  ['other word forms', 'Could you please get these orders refunded?', 'refund_order'],
  ['the words of a name', 'pull request', 'github__createPullRequest'],
  ['a choice', 'kelvin', 'convert'],
  ['a nested parameter', 'postcode', 'ship'],
  ["a parameter's description", 'district', 'ship'],
  ['an abbreviation', 'config', 'get_configuration'],
  ['a typo', 'parcle parsel', 'ship'],
  ['a name made of stop words', 'whoAmI', 'who_am_i'],
  ['full-width letters', 'ＲＥＦＵＮＤ', 'refund_order'],
  ['Chinese', '明天天气怎么样', 'zh'],
  ['Japanese', 'メール送信', 'ja'],
  ['Korean', '주문 취소', 'ko'],
  ['Thai', 'ร้านอาหาร', 'th'],
  ['Russian with another ending', 'ВАЛЮТА', 'ru'],
  ['Arabic without vowel points', 'رسالة', 'ar'],
  ['Hindi', 'आज का मौसम', 'hi'],
  ['French without accents', 'hotel', 'fr'],
])('a tool is found first by %s', (_, query, name) => {
  expect(names(query)[0]).toBe(name);
});

test.each(['', '  ', '?!', 'the of and', 'zebra', '__proto__ constructor'])('%j finds nothing', (query) => {
  expect(names(query)).toEqual([]);
});

test('equal tools come in catalog order, five unless a limit is given', () => {
  const tools = Array.from({ length: 9 }, (_, at) => tool(`tool_${at}`, 'Send mail'));
  expect(createSearchIndex(tools).search('mail')).toEqual(tools.slice(0, 5));
  expect(createSearchIndex(tools).search('mail', 7)).toEqual(tools.slice(0, 7));
  expect(createSearchIndex([]).search('mail')).toEqual([]);
});

test('only the start of a pasted document is read', () => {
  expect(names(`kelvin ${'zebra '.repeat(1e6)} refund`)).toEqual(['convert']);
});

test('a schema that contains itself is indexed', () => {
  const looped = tool('walk', 'Visit a tree');
  looped.input.json.properties.child = looped.input.json;
  expect(createSearchIndex([looped]).search('child')[0].name).toBe('walk');
});

test('whatever its description and schema hold, a tool comes first for its own name', async () => {
  const finds = fc.property(fc.string({ unit: 'binary' }), fc.jsonValue(), (description, properties) => {
    const added = tool('list_order', description, properties);
    expect(createSearchIndex([...catalog, added]).search('list_order')[0]).toBe(added);
  });
  await fc.assert(finds, { seed: 1, numRuns: 50 });
});

test('of two names that differ only in punctuation, the one that was typed comes first', () => {
  const tools = [tool('get_user', 'A user'), tool('getUser', 'A user')];
  expect(createSearchIndex(tools).search('getUser')).toEqual(tools.toReversed());
});
