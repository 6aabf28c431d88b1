import { expect, test } from '@jest/globals';
import { remarksOn } from '../../src/cli/result.ts';
import { failedRun } from '../../src/domain/run.ts';

test("a failure shows the program's line, though its message names a line of something else", () => {
  const message = 'SyntaxError: Unexpected token in JSON at position 4 (line 1 column 5)';
  const [first] = remarksOn(undefined, failedRun('run', { code: 'program_error', message, line: 7 }));
  expect(first.text).toBe(`${message} (line 7)`);
});
