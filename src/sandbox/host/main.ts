// The child process. It arrives bundled on standard input, holds isolates, and does nothing but what the parent says.
import { Socket } from 'node:net';
import { setFlagsFromString } from 'node:v8';
import type IsolatedVM from 'isolated-vm';
import { encodeFrame, frameReader } from '../frames.ts';
import { linger } from '../linger.ts';
import type { Attachment, ParentMessage, StepMessage } from '../protocol.ts';
import { Guest, type SharedScript } from './guest.ts';

const CHANNEL_FD = 3;
const READ_BYTES = 2 ** 18;
/** How long after a program opens its replacement is prepared, so that a short program is over by then. */
const SPARE_DELAY_MS = 100;

for (const name of Object.keys(process.env)) delete process.env[name];
process.env.TZ = 'UTC';

// Loaded by its path, so that this process needs to read no other file.
const addon = { exports: {} as { ivm: typeof IsolatedVM } };
process.dlopen(addon, process.argv[2] ?? '');
const { ivm } = addon.exports;

const scripts = new Map<number, SharedScript>();
const guests = new Map<number, Guest>();

/** An isolate with the runtime loaded, of the kind last asked for, in which no program has run. */
let spare: Guest | undefined;
let wanted: { runtime: SharedScript; memoryMb: number } | undefined;
const spareTimer = setTimeout(prepareSpare, SPARE_DELAY_MS);

function prepareSpare(): void {
  if (wanted) spare ??= new Guest(ivm, wanted.runtime, wanted.memoryMb);
}

function freshGuest(runtime: SharedScript, memoryMb: number): Guest {
  if (wanted?.runtime !== runtime || wanted.memoryMb !== memoryMb) {
    spare?.dispose();
    spare = undefined;
  }
  const guest = spare ?? new Guest(ivm, runtime, memoryMb);
  spare = undefined;
  wanted = { runtime, memoryMb };
  spareTimer.refresh();
  return guest;
}

function scriptOf(id: number): SharedScript {
  const script = scripts.get(id);
  if (!script) throw new Error(`Script ${id} was never sent.`);
  return script;
}

async function step(message: StepMessage, attachments: Attachment[]): Promise<void> {
  const { isolate, open } = message;
  if (open) guests.set(isolate, freshGuest(scriptOf(open.runtime), open.memoryMb));
  const guest = guests.get(isolate);
  if (!guest) return;
  const { report, ...reply } = await guest.step(message, attachments, open?.libraries.map(scriptOf) ?? []);
  channel.write(encodeFrame({ isolate, ...reply }, report));
  if (message.inline) linger();
}

function receive(message: ParentMessage, attachments: Attachment[]): void {
  if (message.type === 'step') return void step(message, attachments);
  if (message.type === 'script') return void scripts.set(message.id, { code: String(attachments[0]) });
  guests.get(message.isolate)?.dispose();
  guests.delete(message.isolate);
  prepareSpare();
}

/** An orderly exit would wait for isolates that are still running. */
function die(): void {
  process.kill(process.pid, 'SIGKILL');
  process.exit(1);
}

const read = frameReader((message, attachments) => receive(message as ParentMessage, attachments));
const buffer = Buffer.allocUnsafe(READ_BYTES);

function onRead(length: number): boolean {
  read(buffer.subarray(0, length));
  return true;
}

// With its own buffer, a read allocates nothing and skips the stream's queue.
const channel = new Socket({ fd: CHANNEL_FD, onread: { buffer, callback: onRead } }).resume();
channel.on('end', die).on('error', die);
// Cached code then holds every function, so a fresh isolate compiles nothing but the program. As an argument to Node,
// the flag would slow its start.
setFlagsFromString('--no-lazy');
channel.write(encodeFrame({ ready: true }));
