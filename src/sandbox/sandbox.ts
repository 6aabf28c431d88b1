import { KB, type Limits } from '../domain/limits.ts';
import type { Compiler } from './compiler.ts';
import { tooMuchSource } from './exceeded.ts';
import { PooledIsolate } from './isolate.ts';
import { Launcher } from './launcher.ts';
import { librariesOf } from './libraries.ts';
import { builtPart } from './parts.ts';
import { Pool } from './pool.ts';
import type { Compiled, Layer, Sandbox, SandboxOptions } from './types.ts';

/** Starts no process until a program is compiled or opened. */
export function createSandbox(options: SandboxOptions): Sandbox {
  const launcher = new Launcher(options.bubblewrap, () => builtPart('host'));
  const pool = new Pool(launcher);
  let compiler: Promise<Compiler> | undefined;

  async function compile(source: string, limits: Limits): Promise<Compiled> {
    if (Buffer.byteLength(source) > limits.sourceKb * KB) return { error: tooMuchSource(limits.sourceKb) };
    // A process starts while the program compiles.
    pool.warm();
    compiler ??= import('./compiler.ts').then(({ Compiler }) => new Compiler(options));
    return (await compiler).compile(source);
  }

  async function layers(): Promise<Layer[]> {
    const child = pool.warm();
    await child.started;
    const layer = (name: string, detail: string): Layer => ({
      name,
      on: !child.death,
      detail: child.death?.detail ?? detail,
    });
    return [
      layer('isolate', 'A fresh V8 isolate for each program, with no reference to the host.'),
      layer('process', 'A child process with an empty environment, whose time and memory the parent watches.'),
      layer('permissions', "Node's permission model: no files, child processes or workers."),
      launcher.bubblewrap,
    ];
  }

  return {
    libraries: librariesOf(options.libraries),
    compile,
    open: (bundle, start) => new PooledIsolate(pool, bundle, start),
    layers,
    stats: () => pool.stats(),
    close: () => pool.close(),
  };
}
