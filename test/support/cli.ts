/** The built command line, run as a user runs it: a process in a project folder. */
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { eventually } from './processes.ts';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const BIN = join(ROOT, 'bin/toolwright.js');

/** A developer's own server, store and keys must never reach a test. */
const INHERITED = /^(npm_|TOOLWRIGHT_|TEMPORAL_(?!CLI_PATH)|GEMINI_|GOOGLE_|OPENAI_|FORCE_COLOR)/;

/** For a project that uses the suite's server, on a queue of its own. Without this it is embedded. */
export function onSharedServer() {
  return { TEMPORAL_ADDRESS: process.env.TEST_TEMPORAL_ADDRESS, TOOLWRIGHT_TASK_QUEUE: `cli-${randomUUID()}` };
}

/** A temporary folder with `files` in it and Toolwright installed. `remove` also ends its commands. */
export function createProject(files = {}, settings = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'project-')));
  const inherited = Object.entries(process.env).filter(([name]) => !INHERITED.test(name));
  const baseEnv = { ...Object.fromEntries(inherited), ...settings };
  const started = [];
  const write = (name, content) => writeFileSync(join(folder, name), content);
  mkdirSync(join(folder, 'node_modules'));
  symlinkSync(ROOT, join(folder, 'node_modules/toolwright'));
  for (const [name, content] of Object.entries(files)) write(name, content);

  /** Stdin is closed after `input`, unless that is `null`. */
  function spawnHere(program, args, { env = {}, input = '' } = {}) {
    const child = spawn(program, args, { cwd: folder, env: { ...baseEnv, ...env } });
    const output = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr'])
      child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
    child.stdin.on('error', () => {});
    if (input !== null) child.stdin.end(input);
    let over = false;
    const ended = new Promise((resolve, reject) => {
      child.on('error', reject).on('close', (code) => {
        over = true;
        resolve({ code, ...output });
      });
    });
    /** Waits for `pattern` on either stream, and gives the match. */
    const prints = (pattern) =>
      eventually(() => {
        const match = pattern.exec(output.stdout + output.stderr);
        if (!match && over) throw new Error(`It ended without ${pattern}:\n${output.stdout}${output.stderr}`);
        return match;
      });
    const stop = (signal = 'SIGTERM') => (child.kill(signal), ended);
    started.push(stop);
    return { child, output, ended, prints, stop };
  }

  const start = (args, options) => spawnHere(process.execPath, [BIN, ...args], options);
  const run = (args, options) => start(args, options).ended;
  return {
    folder,
    write,
    read: (name) => readFileSync(join(folder, name), 'utf8'),
    spawn: spawnHere,
    start,
    /** Resolves to `{ code, stdout, stderr }`. */
    run,
    /** Runs with `--json`, expects `exitCode`, and parses stdout. */
    async json(args, exitCode = 0) {
      const { code, stdout, stderr } = await run([...args, '--json']);
      if (code !== exitCode) throw new Error(`${args.join(' ')} exited with ${code}:\n${stdout}${stderr}`);
      return JSON.parse(stdout);
    },
    async startWorker(command = 'worker') {
      const worker = start([command]);
      await worker.prints(/The worker is running/);
      return worker;
    },
    remove: async () => {
      await Promise.allSettled(started.map((stop) => stop('SIGKILL')));
      rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
