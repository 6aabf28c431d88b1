/**
 * `--ask`: a question goes to the client's user, in a form that the client shows (MCP's elicitation).
 *
 * - The reply comes beside a tool's arguments, where a model cannot write.
 * - Nothing proves that a person filled the form in, so the answer is relayed, and no question with a rule is offered.
 * - A form shows all that a yes allows, or is not offered.
 */
import { randomUUID } from 'node:crypto';
import { acceptedContent, inputRequired, type InputRequiredResult } from '@modelcontextprotocol/server';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import type { PendingApproval } from '../domain/approval.ts';
import { ToolwrightError } from '../domain/errors.ts';
import { notesOf } from '../domain/plan-table.ts';
import { describeTotals } from '../domain/plan.ts';
import { count, sentence } from '../domain/text.ts';
import type { Backend } from './runs.ts';

/** What a dialog can be expected to show. */
const MAX_MESSAGE_CHARS = 6000;
/** Clients give up on a request that asks for input many times. The next `get_run` goes on asking. */
const MAX_FORMS_IN_A_REQUEST = 5;
const REMEMBERED_FORMS = 1000;
const FORM_KEY = 'answer';

/** With no default, so that a client which accepts every form untouched approves nothing. */
const FORM = z.object({
  decision: z.enum(['deny', 'approve']).meta({ title: 'Decision' }),
  note: z.string().optional().meta({ title: 'Note', description: 'Why. The note of a denial reaches the model.' }),
});

export interface Offer {
  runId: string;
  questionId: string;
  /** Among the forms of its request, from 1. */
  number: number;
}

export class Asking {
  readonly #backend: Backend;
  readonly #by: string;
  /** By the random state that the client sends back with its reply. */
  readonly #offers = new LRUCache<string, Offer>({ max: REMEMBERED_FORMS });
  /** A person who has closed a form is not shown it again. */
  readonly #offered = new LRUCache<string, true>({ max: REMEMBERED_FORMS });

  constructor(backend: Backend, by: string) {
    this.#backend = backend;
    this.#by = by;
  }

  /** A form for the first question of this run that can have one. `after` is the form before it in this request. */
  async offer(runId: string, after?: Offer): Promise<InputRequiredResult | undefined> {
    const number = (after?.number ?? 0) + 1;
    if (number > MAX_FORMS_IN_A_REQUEST) return undefined;
    for (const question of await this.#backend.client.approvals({ runId })) {
      const message = this.#offered.has(question.id) ? undefined : messageOf(question);
      if (message === undefined) continue;
      const requestState = randomUUID();
      this.#offered.set(question.id, true);
      this.#offers.set(requestState, { runId, questionId: question.id, number });
      const form = inputRequired.elicit({ message, requestedSchema: FORM });
      return inputRequired({ requestState, inputRequests: { [FORM_KEY]: form } });
    }
    return undefined;
  }

  /** Hands over the answer in a reply. A form that was declined or closed leaves its question open. */
  async take(state: string, responses: Record<string, unknown> | undefined): Promise<Offer> {
    const offer = this.#offers.get(state);
    if (!offer) {
      const message =
        'This reply is to no open form, so it changed nothing. Do not start the work again: call get_run.';
      throw new ToolwrightError('not_found', message);
    }
    this.#offers.delete(state);
    const filled = acceptedContent(responses, FORM_KEY, FORM);
    if (filled) {
      const { client, terms } = this.#backend;
      const answer = { approved: filled.decision === 'approve', note: filled.note, by: this.#by };
      await this.#backend.guard(client.relay(offer.questionId, answer, { scope: terms.scope }));
    }
    return offer;
  }
}

/** All that a yes would allow. `undefined` when a form's answer could not count, or it cannot be shown whole. */
export function messageOf(question: PendingApproval): string | undefined {
  if (question.rules?.length || question.answer) return undefined;
  const message = linesOf(question)?.map(inert).join('\n');
  return message !== undefined && message.length <= MAX_MESSAGE_CHARS ? message : undefined;
}

function linesOf(question: PendingApproval): string[] | undefined {
  const { kind, hint, tool, args, lines, totals = {}, struck = [], made = [], incomplete } = question;
  if (kind === 'call') return [hint, '', `${tool} ${JSON.stringify(args)}`];
  if (kind !== 'plan' || !lines) return undefined;
  return [
    `Approve this plan of ${count(lines.length, 'write')}? None of them is made yet.`,
    '',
    ...lines.flatMap((line) => [
      `${line.line}. ${line.tool} ${JSON.stringify(line.args)}`,
      ...[...line.reasons, ...notesOf(line)].map((remark) => `    - ${remark}`),
    ]),
    '',
    `Total: ${describeTotals(totals)}`,
    ...struck.map((write) => `Struck: ${write.tool} ${JSON.stringify(write.args)}`),
    ...made.map((write) => `Before this plan, ${write.status}: ${write.tool} ${JSON.stringify(write.args)}`),
    ...(incomplete === undefined ? [] : [`This plan is incomplete: ${sentence(incomplete)}`]),
    'To strike or edit a line, close this and use the inbox or "toolwright approve".',
  ];
}

/** Keeps a model's text from passing for a line of ours, or from hiding. */
function inert(line: string): string {
  return line.replaceAll(/[\p{Cc}\p{Cf}\u2028\u2029]/gu, (mark) => `\\u{${mark.codePointAt(0)!.toString(16)}}`);
}
