/** Search over the tools of the Berkeley Function Calling Leaderboard, pooled into one catalog. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { createSearchIndex } from '../src/catalog/search.ts';

const POOLED = ['simple_python', 'multiple', 'live_simple', 'live_multiple'];

function rows(path) {
  const text = readFileSync(join(process.env.CONFORMANCE_DATA, 'bfcl', path), 'utf8');
  return text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
}

/** One tool for each name: the first that has it. */
function catalogOf(sets) {
  const tools = new Map();
  for (const { name, description, parameters } of sets
    .flatMap((set) => rows(`BFCL_v4_${set}.json`))
    .flatMap((row) => row.function)) {
    if (!tools.has(name)) tools.set(name, { name, description, input: { json: parameters } });
  }
  return [...tools.values()];
}

function queriesOf(set) {
  const answers = rows(`possible_answer/BFCL_v4_${set}.json`);
  return rows(`BFCL_v4_${set}.json`).map(({ question }, index) => ({
    text: question
      .flat()
      .filter(({ role }) => role === 'user')
      .map(({ content }) => content)
      .join(' '),
    wanted: [...new Set(answers[index].ground_truth.flatMap(Object.keys))],
  }));
}

/** The share of a query's labelled tools that are among its first five results, averaged over the queries. */
function recallAt5(label, tools, queries) {
  const started = performance.now();
  const index = createSearchIndex(tools);
  const built = performance.now();
  const shares = queries.map(({ text, wanted }) => {
    const found = index.search(text).map(({ name }) => name);
    return wanted.filter((name) => found.includes(name)).length / wanted.length;
  });
  const each = (performance.now() - built) / queries.length;
  const recall = shares.reduce((sum, share) => sum + share) / shares.length;
  process.stdout.write(
    `${label}: ${tools.length} tools, ${queries.length} queries, recall@5 ${recall.toFixed(3)}, ` +
      `${(built - started).toFixed(0)} ms to index, ${each.toFixed(2)} ms a query\n`,
  );
  return recall;
}

test('the labelled tool is among the first five for 87% of the pooled queries', () => {
  const tools = catalogOf(POOLED);
  const queries = POOLED.flatMap(queriesOf);
  expect([tools.length, queries.length]).toEqual([1096, 1911]);
  expect(recallAt5('pooled', tools, queries)).toBeGreaterThanOrEqual(0.87);
});

test('queries that need several tools, which played no part in the design, find 75% of them', () => {
  const tools = catalogOf([...POOLED, 'parallel_multiple']);
  expect(recallAt5('parallel_multiple', tools, queriesOf('parallel_multiple'))).toBeGreaterThanOrEqual(0.75);
});
