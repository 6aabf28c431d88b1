/** Loopback ports for a process that will listen on them a moment later. */
import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Server } from 'node:net';
import { ToolwrightError } from '../domain/errors.ts';

export const LOOPBACK = '127.0.0.1';

/** A free port, which for a minute the system gives only to those who ask for it by number. */
export async function reservePort(): Promise<number> {
  await using probe = await listenOn(0);
  const { port } = probe.address() as AddressInfo;
  // Other systems go through their ports in turn. Linux draws at random, but passes over a port on which a closed
  // connection lingers, and a connection lingers at the end that closed it first.
  if (process.platform === 'linux') {
    probe.on('connection', (socket) => socket.destroy());
    await once(connect(port, LOOPBACK).resume(), 'close');
  }
  return port;
}

/** `port`, or an error that says why it cannot be used. */
export async function requireFree(port: number): Promise<number> {
  await (await listenOn(port))[Symbol.asyncDispose]();
  return port;
}

export function isPortFree(port: number): Promise<boolean> {
  return requireFree(port).then(Boolean, () => false);
}

async function listenOn(port: number): Promise<Server> {
  const server = createServer().listen(port, LOOPBACK);
  await once(server, 'listening').catch((cause: NodeJS.ErrnoException) => {
    const why = cause.code === 'EADDRINUSE' ? 'is in use' : `cannot be opened (${cause.code})`;
    throw new ToolwrightError('unavailable', `Port ${port} ${why}; choose another.`, { cause });
  });
  return server;
}
