import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gunzipSync } from 'node:zlib';
import { expect, test } from '@jest/globals';
import { DefaultLogger, Worker } from '@temporalio/worker';
import { installRuntime, WORKFLOW_BUNDLE } from '../../src/worker/temporal.ts';

const here = fileURLToPath(new URL('.', import.meta.url));
const saved = globSync('*/*.json.gz', { cwd: here }).map((name) => ({
  workflowId: name,
  history: JSON.parse(gunzipSync(readFileSync(join(here, name)))),
}));
installRuntime(new DefaultLogger('ERROR', () => {}));

async function failuresOf(histories) {
  const failures = [];
  for await (const { workflowId, error } of Worker.runReplayHistories({ workflowBundle: { codePath: WORKFLOW_BUNDLE } }, histories)) {
    if (error) failures.push(`${workflowId}: ${error.message}`);
  }
  return failures;
}

test("saved histories of every workflow type replay on today's code", async () => {
  const types = saved.map(({ history }) => history.events[0].workflowExecutionStartedEventAttributes.workflowType.name);
  expect(new Set(types)).toEqual(new Set(['agent', 'program', 'call', 'createTool']));
  expect(await failuresOf(saved)).toEqual([]);
});

test('a history that the code would not have made fails to replay', async () => {
  const { history } = saved.find(({ workflowId }) => workflowId.includes('call-denied'));
  const changed = JSON.parse(JSON.stringify(history).replaceAll('requestApproval', 'somethingElse'));
  expect(await failuresOf([{ workflowId: 'changed', history: changed }])).toEqual([expect.stringContaining('somethingElse')]);
});
