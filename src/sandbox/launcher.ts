import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import type { Socket } from 'node:net';
import { delimiter, dirname, isAbsolute, join, normalize } from 'node:path';
import { text } from 'node:stream/consumers';
import { messageOf, ToolwrightError } from '../domain/errors.ts';
import type { Layer, SandboxOptions } from './types.ts';

/** A child process that has said it is ready. Nothing in it keeps this process alive. */
export interface Launched {
  /** The id of Node itself, also under bubblewrap. */
  pid: number;
  channel: Socket;
  kill(): void;
  /** Resolves, once it is gone, with how it went and the end of what it printed. */
  exited: Promise<string>;
}

const NODE_FLAGS = ['--no-node-snapshot', '--permission', '--allow-addons', '--no-warnings'];
const START_TIMEOUT_MS = 60_000;
const STDERR_CHARS = 8000;
/** The descriptor on which bubblewrap tells the id of the process inside. */
const INFO_FD = 4;
/** What Linux distributions' builds of Node keep outside the binary. */
const NODE_DATA = ['/usr/share/nodejs', '/usr/share/icu'];

/** Starts child processes, inside bubblewrap where that works. Whether it does is learnt by trying. */
export class Launcher {
  readonly #mode: SandboxOptions['bubblewrap'];
  readonly #script: () => Promise<string>;
  #host: Promise<string> | undefined;
  #wrapper: string[] | undefined;
  #wrapperWorked = false;
  /** Why bubblewrap is not in use. */
  #without: string | undefined;

  /** `script` gives the code that each child runs, which writes to descriptor 3 once it is ready. */
  constructor(mode: SandboxOptions['bubblewrap'], script: () => Promise<string>) {
    this.#mode = mode;
    this.#script = script;
    if (mode === 'off') this.#without = 'it is switched off in the config';
  }

  /** True to the last launch. */
  get bubblewrap(): Layer {
    const detail = this.#without
      ? `Not in use: ${this.#without}.`
      : 'No network, no other process, a few read-only files.';
    return { name: 'bubblewrap', on: this.#wrapperWorked, detail };
  }

  async launch(): Promise<Launched> {
    try {
      return await this.#launch();
    } catch (error) {
      if (error instanceof ToolwrightError) throw error;
      throw new ToolwrightError('unavailable', `The sandbox could not start: ${messageOf(error)}`);
    }
  }

  async #launch(): Promise<Launched> {
    const host = await (this.#host ??= this.#script());
    const addon = addonPath();
    const node = [process.execPath, ...NODE_FLAGS, '-', addon];
    if (!this.#without) {
      try {
        const launched = await start([...(this.#wrapper ??= wrapperFor(addon)), ...node], host, true);
        this.#wrapperWorked = true;
        return launched;
      } catch (error) {
        // A layer that was on is never dropped because one start failed.
        if (this.#wrapperWorked) throw error;
        this.#without = messageOf(error);
      }
    }
    if (this.#mode !== 'required') return start(node, host, false);
    throw new ToolwrightError(
      'unavailable',
      `The config requires bubblewrap, but ${this.#without}. Install it and allow user namespaces, or set bubblewrap to "auto".`,
    );
  }
}

function wrapperFor(addon: string): string[] {
  if (process.platform !== 'linux') throw new Error('it exists only on Linux');
  const folders = (process.env.PATH ?? '').split(delimiter).filter((folder) => isAbsolute(folder));
  const bwrap = folders.map((folder) => join(folder, 'bwrap')).find((path) => existsSync(path));
  if (!bwrap) throw new Error('bwrap is not on the PATH');
  return [bwrap, ...bubblewrapArguments(addon)];
}

/** No network, no other process, no capability, and no file but Node, its libraries and the addon, all read-only. */
function bubblewrapArguments(addon: string): string[] {
  const libraries = sharedLibraries();
  return [
    ['--unshare-all', '--cap-drop', 'ALL', '--die-with-parent', '--as-pid-1', '--info-fd', String(INFO_FD)],
    // The loader's usual ways to find them need /proc and /etc.
    ['--setenv', 'LD_LIBRARY_PATH', [...new Set(libraries.map((path) => dirname(path)))].join(':')],
    [process.execPath, addon, ...libraries].flatMap((path) => ['--ro-bind', path, path]),
    NODE_DATA.flatMap((path) => ['--ro-bind-try', path, path]),
    ['--remount-ro', '/', '--chdir', '/'],
  ].flat();
}

/** The child is the same Node as this process, so it needs no library that this one has not loaded. */
function sharedLibraries(): string[] {
  const report = process.report as typeof process.report & { excludeNetwork: boolean };
  const { excludeNetwork } = report;
  // Otherwise the report looks up the name of every open socket's peer.
  report.excludeNetwork = true;
  const { sharedObjects } = report.getReport() as { sharedObjects: string[] };
  report.excludeNetwork = excludeNetwork;
  const libraries = sharedObjects.filter((path) => isAbsolute(path) && !path.endsWith('.node') && existsSync(path));
  return [...new Set(libraries.map((path) => normalize(path)))];
}

/** The binary that isolated-vm would load, found as it finds it. */
function addonPath(): string {
  const entry = createRequire(import.meta.url).resolve('isolated-vm');
  return (createRequire(entry)('node-gyp-build') as { path(folder: string): string }).path(dirname(entry));
}

async function start([command = '', ...args]: string[], host: string, wrapped: boolean): Promise<Launched> {
  // Detached, so that it has no terminal, and a Ctrl-C meant for the parent is not taken for a program's fault.
  const child = spawn(command, args, {
    env: {},
    cwd: '/',
    detached: true,
    windowsHide: true,
    stdio: ['pipe', 'ignore', 'pipe', 'pipe', wrapped ? 'pipe' : 'ignore'],
  });
  await once(child, 'spawn');
  const [stdin, , stderr, channel] = child.stdio as unknown as [Socket, null, Socket, Socket];
  // A broken pipe means that the process is gone, which `exited` reports.
  for (const pipe of [stdin, stderr, channel]) pipe.on('error', () => {});
  let printed = '';
  stderr.setEncoding('utf8').on('data', (chunk: string) => (printed = (printed + chunk).slice(-STDERR_CHARS)));
  const exited = once(child, 'close').then(([code, signal]) => `${signal ?? `exit code ${code}`}\n${printed}`.trim());
  if (!wrapped) killWithParent(child);
  stdin.end(host);

  const info = wrapped ? text(child.stdio[INFO_FD] as Socket) : undefined;
  const timeout = setTimeout(() => child.kill('SIGKILL'), START_TIMEOUT_MS);
  const failure = await Promise.race([
    exited,
    new Promise<undefined>((ready) => channel.once('data', () => ready(undefined))),
  ]);
  clearTimeout(timeout);
  if (failure !== undefined) throw new Error(`${command} stopped with ${failure.replace(/\s+/g, ' ').slice(0, 500)}`);

  const pid = info ? (JSON.parse(await info) as { 'child-pid': number })['child-pid'] : Number(child.pid);
  const handles = [child, stderr, channel];
  for (const handle of handles) handle.unref();
  function kill(): void {
    // Whoever kills it may wait for `exited`.
    for (const handle of handles) handle.ref();
    if (child.exitCode !== null || child.signalCode !== null) return;
    try {
      // Node itself, so that bubblewrap reaps it and leaves no zombie.
      process.kill(pid, 'SIGKILL');
    } catch {
      child.kill('SIGKILL');
    }
  }
  return { pid, channel, kill, exited };
}

/**
 * A child that is busy cannot notice that its parent was killed. This shell waits on a pipe that only the parent's
 * death closes. Bubblewrap and Windows do the same by themselves.
 */
function killWithParent(child: ChildProcess): void {
  if (process.platform === 'win32') return;
  const guard = spawn('/bin/sh', ['-c', 'read _; kill -9 "$0"', String(child.pid)], {
    env: {},
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  // With no shell, the child still exits when its step ends and it finds the channel closed.
  guard.on('error', () => {}).unref();
  (guard.stdin as Socket).unref();
  child.once('exit', () => guard.kill('SIGKILL'));
}
