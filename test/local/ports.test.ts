import { expect, test } from '@jest/globals';
import { isPortFree, reservePort } from '../../src/local/ports.ts';

// Linux draws from about 7,000 ports, so among 400 that were only closed again some ten would repeat.
test('a reserved port is not handed out again, and can still be listened on', async () => {
  const ports = [];
  while (ports.length < 400) ports.push(await reservePort());
  expect(new Set(ports).size).toBe(ports.length);
  expect(await isPortFree(ports.at(-1))).toBe(true);
});
