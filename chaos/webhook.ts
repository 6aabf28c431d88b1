/** The part of the service that says how an accepted write has ended: early, twice, late or never. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client, CompletionVerdict } from 'toolwright';
import type { Ending } from './scenario.ts';

export interface Accepted extends Ending {
  op: string;
  runId: string;
  key: string;
  at: number;
  /** What each of its completions was told. */
  verdicts: CompletionVerdict[];
}

/** The long one outlasts the storm's patience, so a completion that is lost loses its run. */
const TIMEOUTS_MS = { short: 1000, long: 3_600_000 };
const SOON_MS = 100;

export class Webhook {
  readonly accepted: Accepted[] = [];
  readonly #client: Pick<Client, 'complete'>;
  readonly #over: AbortSignal;

  constructor(client: Pick<Client, 'complete'>, over: AbortSignal) {
    this.#client = client;
    this.#over = over;
  }

  /** Resolves, when the request may be answered, with the timeout that its tool is to set. */
  async accept(write: Omit<Accepted, 'verdicts'>, receipt: string): Promise<string> {
    const accepted = { ...write, verdicts: [] };
    this.accepted.push(accepted);
    const send = (afterMs: number): Promise<void> => sleep(afterMs).then(() => this.#send(accepted, receipt));
    const { when } = write;
    if (when === 'early') await send(0);
    if (when === 'soon' || when === 'twice') void send(SOON_MS);
    if (when === 'twice') void send(SOON_MS);
    if (when === 'late') void send(TIMEOUTS_MS.short + 3 * SOON_MS);
    return `${when === 'late' || when === 'never' ? TIMEOUTS_MS.short : TIMEOUTS_MS.long}ms`;
  }

  /** As a provider does, until it is heard. */
  async #send({ key, word, op, verdicts }: Accepted, receipt: string): Promise<void> {
    const completion = word === 'result' ? { result: { receipt } } : { error: `${op} was returned.` };
    while (!this.#over.aborted) {
      const verdict = await this.#client.complete(key, completion).catch(() => sleep(500));
      if (verdict) return void verdicts.push(verdict);
    }
  }
}
