/** Search over the tools of the Berkeley Function Calling Leaderboard, pooled into one catalog. */
import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { createSearchIndex } from '../src/tools/search.ts';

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

test('queries that need several tools, from outside the pooled sets, find 75% of them', () => {
  const tools = catalogOf([...POOLED, 'parallel_multiple']);
  expect(recallAt5('parallel_multiple', tools, queriesOf('parallel_multiple'))).toBeGreaterThanOrEqual(0.75);
});

/** Model-written and model-labelled, from the tools' names alone, after the ranking was fixed. */
const GITHUB_QUERIES = {
  'why did the CI job fail? show me its output': 'get_job_logs',
  'rerun the deploy workflow': 'actions_run_trigger',
  'who last changed this line of the file': 'get_file_blame',
  'read README.md on the main branch': 'get_file_contents',
  'open a PR from my feature branch': 'create_pull_request',
  'squash and merge PR 42': 'merge_pull_request',
  'file a bug about the login crash': 'create_issue',
  'close issue 17 as not planned': 'update_issue_state',
  'which account am I signed in as': 'get_me',
  'newest published version of the project': 'get_latest_release',
  'vulnerable dependencies in this repo': 'list_dependabot_alerts',
  'were any credentials leaked in the repository': 'list_secret_scanning_alerts',
  'find where parseConfig is used in the code': 'search_code',
  'ask Dana to review my pull request': 'request_pull_request_reviewers',
  'commit several files at once': 'push_files',
  'share a snippet publicly': 'create_gist',
  'clear all my unread notifications': 'mark_all_notifications_read',
  'who is on the platform team': 'get_team_members',
  'mark the pull request ready for review': 'update_pull_request_draft_state',
  'bring the PR up to date with its base': 'update_pull_request_branch',
  'history of changes on a branch since Monday': 'list_commits',
  'make my own copy of a repository': 'fork_repository',
  'rename an issue': 'update_issue_title',
  'show the directory structure': 'get_repository_tree',
  'who has access to this repository': 'list_repository_collaborators',
};

test('on another catalog, loosely worded requests do no worse than the documented 60%', () => {
  const tools = globSync(join(process.env.CONFORMANCE_DATA, 'github-mcp-tools', '*.snap'))
    .sort()
    .map((file) => JSON.parse(readFileSync(file, 'utf8')))
    .map(({ name, description, inputSchema }) => ({ name, description, input: { json: inputSchema } }));
  const queries = Object.entries(GITHUB_QUERIES).map(([text, name]) => ({ text, wanted: [name] }));
  expect(tools.map(({ name }) => name)).toEqual(expect.arrayContaining(Object.values(GITHUB_QUERIES)));
  expect(recallAt5('github', tools, queries)).toBeGreaterThanOrEqual(0.6);
});
