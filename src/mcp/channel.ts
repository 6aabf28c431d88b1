/**
 * Keeps stdin and stdout for the protocol. Users' tools run beside the server, and a logger or a child process writes
 * to descriptor 1 whatever `console` is. So the server runs in a child whose stdout is stderr, and speaks on a pipe.
 */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { Socket } from 'node:net';
import type { Duplex } from 'node:stream';

const IN_CHILD = 'TOOLWRIGHT_MCP_CHILD';
const CHANNEL_FD = 3;

/** The way to the client, when this process is that child. */
export function openChannel(): Duplex | undefined {
  if (process.env[IN_CHILD] === undefined) return undefined;
  // A configured MCP server may be another Toolwright.
  delete process.env[IN_CHILD];
  return new Socket({ fd: CHANNEL_FD });
}

/** Runs this same command as that child, and resolves to its exit code. However this process ends, the pipe closes. */
export async function relay(cwd: string | undefined, stop: AbortSignal): Promise<number> {
  const child = spawn(process.execPath, process.argv.slice(1), {
    cwd,
    env: { ...process.env, [IN_CHILD]: '1' },
    stdio: ['ignore', 2, 2, 'pipe'],
  });
  const channel = child.stdio[CHANNEL_FD] as Duplex;
  const hangUp = (): void => void channel.destroy();
  channel.on('error', hangUp);
  process.stdout.on('error', hangUp);
  stop.addEventListener('abort', hangUp);
  process.stdin.pipe(channel).pipe(process.stdout);
  const [code] = (await once(child, 'close')) as [number | null];
  return code ?? 1;
}
