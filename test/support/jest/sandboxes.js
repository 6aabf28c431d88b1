/**
 * What a worker gets in place of src/sandbox/sandbox.ts. A stopped worker leaves its sandbox to the next, which then
 * finds processes running, as a worker does after its first program. A sandbox serves one worker at a time, and one
 * that still holds a program is closed.
 */
import { createSandbox as create } from '../../../src/sandbox/sandbox.ts';

const idle = new Map();

export function createSandbox(options) {
  const key = JSON.stringify(options);
  if (!idle.has(key)) idle.set(key, []);
  const sandbox = idle.get(key).pop() ?? create(options);
  let closing;
  const close = async () => (sandbox.stats().isolates > 0 ? sandbox.close() : void idle.get(key).push(sandbox));
  return { ...sandbox, close: () => (closing ??= close()) };
}
