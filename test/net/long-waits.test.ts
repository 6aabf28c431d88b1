import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from '@jest/globals';

test('six silent minutes end a plain fetch, and no request of a tool', async () => {
  const { stdout } = await promisify(execFile)(process.execPath, ['test/net/long-waits.js'], { timeout: 60_000 });
  expect(JSON.parse(stdout)).toEqual({
    'plain fetch': 'rejected',
    'ctx.fetch': 'fulfilled',
    'ctx.fetch of a stream': 'fulfilled',
    'ctx.fetch of a Request': 'fulfilled',
    http_get: 'fulfilled',
    'http_get of a stream': 'fulfilled',
    json__latest: 'fulfilled',
    json__refund: 'fulfilled',
    stream__latest: 'fulfilled',
    stream__refund: 'fulfilled',
  });
});
