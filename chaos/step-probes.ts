/** Preloaded into each worker. It tells the service when a plan's question, or its end, is stored but not yet reported. */
import { Approvals } from '../dist/store/approvals.js';
import { tell } from './signs.ts';
import type { Sign } from './steps.ts';

async function tellOfPlan(sign: Sign, approvals: Approvals, id: string): Promise<void> {
  const question = await approvals.get(id);
  if (question?.kind === 'plan') await tell(sign, question.runId);
}

// oxlint-disable-next-line typescript/unbound-method -- they are called with their `this` below
const { open, settle } = Approvals.prototype;
Approvals.prototype.open = async function (execution, question, ...times) {
  await open.call(this, execution, question, ...times);
  await tellOfPlan('asked', this, question.id);
};
Approvals.prototype.settle = async function (id, settlement) {
  await settle.call(this, id, settlement);
  await tellOfPlan('settled', this, id);
};
