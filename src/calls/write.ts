/** Sending a write that the ledger has allowed, and recording what came of it. */
import { setTimeout as sleep } from 'node:timers/promises';
import { approversOf } from '../domain/approval.ts';
import { failed, type Attempt, type AttemptResult, type Failed, type Outcome } from '../domain/call.ts';
import { messageOf, ToolError } from '../domain/errors.ts';
import type { Secrets } from '../domain/secrets.ts';
import type { Wire } from '../domain/wire.ts';
import type { Ledger, LedgerRow } from '../store/ledger.ts';
import { ConfirmationRequest } from '../tools/tool.ts';
import type { Ready, Tried } from './call.ts';
import { afterFault, healthOf, invoke, type Fault, type Invoked } from './invoke.ts';
import { claimantOf, lineOf } from './keys.ts';
import { claim, doubt, fail, GRACE_MS, renew, retry, succeed, type Claim, type Sent } from './ledger.ts';
import type { Outputs } from './output.ts';
import { objectionsTo, UNKNOWN_WRITE, type Judgement } from './policy.ts';
import { askFirst, askForTool, confirmationFor } from './questions.ts';
import { notHappened, unknownOutcome } from './unanswered.ts';

/** Only this process knows how the write ended, so it outwaits a store that is down for about this many seconds. */
const RECORDING_TRIES = 120;

interface Needs {
  ledger: Ledger;
  outputs: Outputs;
  secrets: Secrets;
  /** For trouble that comes when its activity is over. */
  warn(message: string): void;
}

export class Writes {
  readonly #needs: Needs;

  constructor(needs: Needs) {
    this.#needs = needs;
  }

  /** `stop` is heeded until the claim. After it, the write is seen through. */
  async write(ready: Ready, key: string, judgement: Judgement, stop: AbortSignal): Promise<Tried> {
    const { run, tool, code, strategy, attempt } = ready;
    const claimant = await claimantOf(ready, key);
    await run.delivery.lastChance();
    stop.throwIfAborted();
    const claimed = await claim(this.#needs.ledger, claimant, {
      line: { ...lineOf(ready, key), approvers: approversFor(attempt, judgement), cost: ready.cost },
      strategy: strategy?.name ?? null,
      idempotent: code.idempotent,
      repeatable: tool.repeatable ?? false,
      timeoutMs: code.timeoutMs,
      cost: judgement.cost,
      hasCeiling: judgement.ceiling !== undefined,
      planned: judgement.covered !== undefined,
      objections:
        judgement.yes && !judgement.covered ? undefined : (history) => objectionsTo(ready, judgement, history),
    });
    if (claimed.verdict === 'send') return this.#send(ready, claimed.row);
    return { result: await this.#unsent(ready, judgement, claimed), health: 'unproven' };
  }

  async #unsent(ready: Ready, judgement: Judgement, claimed: Claim): Promise<AttemptResult<Wire>> {
    const { name } = ready.tool;
    switch (claimed.verdict) {
      case 'recorded':
        return this.#needs.outputs.recorded(claimed.row, ready);
      case 'unknown':
        return unknownOutcome(ready, claimed.row, 'an attempt began and gave no clear answer');
      case 'ask':
        if (!ready.attempt.plan) return askFirst(ready, judgement, claimed.reasons);
        return { status: 'unplanned', forNow: claimed.reasons.every(({ ground }) => ground === UNKNOWN_WRITE) };
      case 'other-arguments':
        return keyConflict(name);
      case 'another-caller': {
        const done = claimed.row.status === 'done' ? 'was already done' : 'may have been done';
        return failed('conflict', `${name} ${done} with this key, for another caller, so it did not run.`);
      }
      default:
        return { status: 'busy' };
    }
  }

  /** A tool that asks for itself runs without its yes first. The yes holds only if it still asks the same thing. */
  async #send(ready: Ready, claimed: LedgerRow): Promise<Tried> {
    const { code } = ready;
    const { ledger, secrets } = this.#needs;
    const enter = (row: LedgerRow, confirmation?: ReturnType<typeof confirmationFor>): Promise<Invoked> =>
      invoke(secrets, ready, code.run, { key: () => row.key, until: row.deadline - GRACE_MS, confirmation });

    const sent: Sent = { row: claimed, idempotent: code.idempotent };
    let invoked = await enter(claimed);
    const request = 'returned' in invoked && invoked.returned instanceof ConfirmationRequest && invoked.returned;
    const confirmation = request && confirmationFor(ready, request);
    if (confirmation) {
      const renewed = await persistently(() => renew(ledger, claimed, code.timeoutMs));
      invoked = renewed ? await enter((sent.row = renewed), confirmation) : { fault: OVERTAKEN };
    }

    if ('fault' in invoked) {
      const { fault, late } = invoked;
      if (late && !fault.definite) void this.#watchLateEnd(ready, sent, late);
      return { result: await persistently(() => this.#recordFault(ready, sent, fault)), health: healthOf(fault) };
    }
    const { returned } = invoked;
    if (!(returned instanceof ConfirmationRequest)) {
      return { result: await persistently(() => this.#recordSuccess(ready, sent, returned)), health: 'healthy' };
    }
    const result = await persistently(() => this.#recordFault(ready, sent, ASKED));
    return { result: result.status === 'failed' ? await askForTool(ready, returned) : result, health: 'unproven' };
  }

  async #recordSuccess(ready: Ready, sent: Sent, returned: unknown): Promise<Outcome<Wire>> {
    const { ledger, outputs } = this.#needs;
    const receipt = await outputs.receiptOf(ready, returned);
    const conflict = await succeed(ledger, sent, await outputs.serialize(sent.row, receipt));
    if (conflict) await reportConflict(ready, sent, 'succeeded');
    return receipt;
  }

  async #recordFault(ready: Ready, sent: Sent, fault: Fault): Promise<AttemptResult<Wire>> {
    const { code } = ready;
    const { ledger } = this.#needs;
    const next = afterFault(ready, fault);
    if (fault.definite && (await fail(ledger, sent))) return next;
    if (code.idempotent && next.status === 'retry' && (await retry(ledger, sent, next.delayMs + code.timeoutMs))) {
      return { ...next, begun: true };
    }
    const row = await this.#recordDoubt(ready, sent, !fault.definite);
    if (row.status === 'done') return this.#needs.outputs.recorded(row, ready);
    return row.status === 'failed' ? notHappened(row.tool) : unknownOutcome(ready, row, fault.error.message);
  }

  async #recordDoubt(ready: Ready, sent: Sent, mayHaveSent: boolean): Promise<LedgerRow> {
    const { row, conflict } = await doubt(this.#needs.ledger, sent, mayHaveSent);
    if (conflict) await reportConflict(ready, sent, 'may have been sent');
    return row;
  }

  /** A late error clears nothing. Before the deadline it says nothing new either: it is the abort of our own timeout. */
  async #watchLateEnd(ready: Ready, sent: Sent, running: Promise<unknown>): Promise<void> {
    const { tool, key, deadline } = sent.row;
    const [late] = await Promise.allSettled([running]);
    try {
      if (late.status === 'fulfilled') {
        if (!(late.value instanceof ConfirmationRequest))
          await persistently(() => this.#recordSuccess(ready, sent, late.value));
      } else if (Date.now() > deadline && !(late.reason instanceof ToolError)) {
        await persistently(() => this.#recordDoubt(ready, sent, true));
      }
    } catch (error) {
      this.#needs.warn(`${tool} (key ${key}) ended late, and that could not be recorded: ${messageOf(error)}`);
    }
  }
}

export function keyConflict(tool: string): Failed {
  return failed('conflict', `${tool} has already been called with this key and other arguments, so it did not run.`);
}

/** Those whose yes holds, and then whoever answered the tool's own question, which has no `grounds`. */
function approversFor({ granted }: Attempt, { yes }: Judgement): string[] {
  const own = Object.values(granted).filter(({ grounds }) => grounds === undefined);
  const names = [...(yes ? [yes] : []), ...own].flatMap(approversOf);
  return names.filter((name, index) => names.lastIndexOf(name) === index);
}

const ASKED: Fault = {
  error: { code: 'tool_failed', message: 'it asked for confirmation when it was sent again' },
  definite: true,
  retryable: false,
};

const OVERTAKEN: Fault = {
  error: { code: 'timeout', message: 'its worker was taken for dead before it had sent anything' },
  definite: true,
  retryable: true,
};

function reportConflict({ run, call }: Ready, { row: { key, token } }: Sent, what: string): Promise<void> {
  const message = `${call.tool} ${what} after it had been settled as not happened. Check whether it was done twice.`;
  return run.emit(
    { type: 'write.conflict', path: call.path, tool: call.tool, key, message },
    `conflict:${token}:${what}`,
  );
}

async function persistently<T>(record: () => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await record();
    } catch (error) {
      if (tries === RECORDING_TRIES) throw error;
      await sleep(Math.min(100 * tries, 1000), undefined, { ref: false });
    }
  }
}
