/** Preloaded into each worker. It tells the service when a plan's question, or its end, is stored but not yet reported. */
import { Approvals } from '../dist/store/approvals.js';
import type { Sign } from './steps.ts';

async function tell(sign: Sign, approvals: Approvals, id: string): Promise<void> {
  const question = await approvals.get(id);
  if (question?.kind !== 'plan') return;
  const sent = JSON.stringify({ args: { op: sign }, runId: question.runId, pid: process.pid });
  await (await fetch(`${process.env.CHAOS_SERVICE}/sign?${new URLSearchParams({ sent }).toString()}`)).text();
}

// oxlint-disable-next-line typescript/unbound-method -- they are called with their `this` below
const { open, settle } = Approvals.prototype;
Approvals.prototype.open = async function (execution, question, ...times) {
  await open.call(this, execution, question, ...times);
  await tell('asked', this, question.id);
};
Approvals.prototype.settle = async function (id, settlement) {
  await settle.call(this, id, settlement);
  await tell('settled', this, id);
};
