/** Starting a run: its files and any large input go to the store, and the rest to Temporal as plain JSON. */
import { randomBytes } from 'node:crypto';
import { readFile, stat } from 'node:fs/promises';
import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { runFilePath } from '../catalog/builtins/path.ts';
import { parseOptions } from '../catalog/options.ts';
import { messageOf, ToolwrightError } from '../domain/errors.ts';
import type { JsonObject } from '../domain/json.ts';
import { MB } from '../domain/limits.ts';
import type { RunKind } from '../domain/run.ts';
import { label, type Envelope, type Start } from '../domain/start.ts';
import { asMarkdownText, summarize } from '../domain/text.ts';
import { encodeValue, WireError, type Wire } from '../domain/wire.ts';
import { parseStart, recordOf } from '../runtime/start.ts';
import type { Store } from '../store/store.ts';
import { isNamed, type Link } from './link.ts';
import { Run } from './run.ts';

/** A path on this machine, which the run sees under its base name, or a name with its content. */
export type Attachment = string | { path: string; data: Uint8Array | string };

export interface RunOptions {
  /** The same id again attaches to that run, finished or not. Default: a random one. */
  id?: string;
  /** The tenant. Default: `default`. */
  scope?: string;
  /** Who is asking. It reaches tools and approvals, and never the model. */
  context?: JsonObject;
  files?: Attachment[];
  /** The only tools that this run may use. Default: all. */
  tools?: string[];
}

const MAX_FILE_MB = 256;
/** Up to here the input rides in history, where the Web UI shows it. */
const MAX_INLINE_CHARS = 32_768;

export async function startRun(
  store: Store,
  link: Link,
  kind: RunKind,
  fields: object,
  options: RunOptions,
): Promise<Run> {
  const {
    id = `${kind === 'createTool' ? 'tool' : kind}-${randomBytes(6).toString('hex')}`,
    scope,
    context,
    tools,
  } = options;
  const runId = parseOptions(label, id, "The run's id");
  const start = parseStart(kind, { ...fields, scope, context, tools });
  const attach = async (): Promise<Run | undefined> => {
    const existing = await store.runs.byId(runId);
    if (existing && existing.scope !== start.scope) {
      throw new ToolwrightError('conflict', `The id "${runId}" belongs to a run of another scope.`);
    }
    return existing && new Run(store, link, existing, true);
  };
  // The store remembers a run for longer than Temporal does.
  const attached = options.id === undefined ? undefined : await attach();
  if (attached) return attached;

  const envelope = await envelopeOf(store, { ...fields, scope, context, tools }, `upload:${runId}`, options.files);
  const { title } = recordOf(start, { runId, execution: '' });
  const execution = await link.use(async ({ workflow }) => {
    try {
      const handle = await workflow.start(kind, {
        workflowId: runId,
        taskQueue: link.settings.taskQueue,
        args: [envelope],
        workflowIdReusePolicy: 'REJECT_DUPLICATE',
        staticSummary: summarize(asMarkdownText(title)),
      });
      return handle.firstExecutionRunId;
    } catch (error) {
      if (isNamed(error, 'WorkflowExecutionAlreadyStartedError')) return undefined;
      throw error;
    }
  });
  if (execution === undefined) return awaitRecord(runId, attach);
  // The worker does this too, but there may be none yet.
  const record = recordOf(start, { runId, execution });
  await store.runs.open(record);
  return new Run(store, link, record);
}

/** A workflow's argument. What is too large for history goes to the store, under `owner`. */
export async function envelopeOf(
  store: Store,
  fields: object,
  owner: string,
  attachments: Attachment[] = [],
): Promise<Envelope> {
  const files = await upload(store, attachments, owner);
  const input = encodeInput({ ...fields, files: files.length > 0 ? files : undefined });
  const isSmall = !input.binaries && input.json.length <= MAX_INLINE_CHARS;
  const body = isSmall ? (JSON.parse(input.json) as object) : { stored: await store.blobs.putRecord(input, owner) };
  return { ...body, store: store.id };
}

const RECORD_PATIENCE_MS = 10_000;

/** Another client has just started it, and either that client or a worker is about to record it. */
async function awaitRecord(runId: string, attach: () => Promise<Run | undefined>): Promise<Run> {
  for (const until = Date.now() + RECORD_PATIENCE_MS; Date.now() < until; await sleep(50)) {
    const run = await attach();
    if (run) return run;
  }
  throw new ToolwrightError(
    'conflict',
    `Temporal already has a workflow "${runId}" that this store does not know; choose another id.`,
  );
}

function encodeInput(input: object): Wire {
  try {
    return encodeValue(input, "the run's input");
  } catch (error) {
    throw error instanceof WireError ? new ToolwrightError('invalid_input', error.message) : error;
  }
}

async function upload(store: Store, attachments: Attachment[], owner: string): Promise<Start['files']> {
  const files: Start['files'] = [];
  for (const attachment of attachments) {
    const path = runFilePath(typeof attachment === 'string' ? basename(attachment) : attachment.path);
    if (files.some((file) => file.path === path)) {
      throw new ToolwrightError('invalid_input', `Two attached files are named "${path}"; rename one.`);
    }
    const data = await contentOf(attachment);
    files.push({ path, bytes: data.byteLength, hash: await store.blobs.put(data, owner) });
  }
  return files;
}

async function contentOf(attachment: Attachment): Promise<Uint8Array> {
  const checkSize = (path: string, bytes: number): void => {
    if (bytes > MAX_FILE_MB * MB)
      throw new ToolwrightError('limit_exceeded', `${path} is over the limit of ${MAX_FILE_MB} MB for a file.`);
  };
  if (typeof attachment !== 'string') {
    const data = typeof attachment.data === 'string' ? Buffer.from(attachment.data) : attachment.data;
    checkSize(attachment.path, data.byteLength);
    return data;
  }
  const unreadable = (error: unknown): never => {
    throw new ToolwrightError('not_found', `Cannot read ${attachment}: ${messageOf(error)}.`);
  };
  checkSize(attachment, (await stat(attachment).catch(unreadable)).size);
  return readFile(attachment).catch(unreadable);
}
