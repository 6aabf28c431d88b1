// Posts each question, and what became of it, to a webhook. See docs/inbox.md.
import { createHmac } from 'node:crypto';
import { defineConfig, defineTool, z } from 'toolwright';

const { WEBHOOK_URL, WEBHOOK_SECRET, INBOX_URL = 'http://127.0.0.1:8234' } = process.env;
if (!WEBHOOK_URL || !WEBHOOK_SECRET) throw new Error('Set WEBHOOK_URL and WEBHOOK_SECRET.');

// It moves no money. Put your own function in its place.
const refund = defineTool({
  name: 'refund',
  description: 'Refund an order',
  input: z.object({ order: z.string(), amount: z.number().positive() }),
  effect: 'write',
  confirm: ({ order, amount }) => `Refund $${amount} on order ${order}?`,
  run: ({ order, amount }) => ({ order, refunded: amount }),
});

export default defineConfig({
  tools: [refund],

  // With this token the webhook's owner can answer, at POST /api/approvals/ID/decision.
  serve: { tokens: { 'chat-bot': { secret: process.env.BOT_TOKEN, can: ['decide'] } } },

  async onEvent(event) {
    if (event.type !== 'approval.requested' && event.type !== 'approval.settled') return;
    const questionId = event.type === 'approval.requested' ? event.approval.id : event.approvalId;
    // An event may come twice, with the same `id`: the receiver drops one that it has seen.
    const body = JSON.stringify({ ...event, link: `${INBOX_URL}/#/questions/${questionId}` });
    const signature = createHmac('sha256', WEBHOOK_SECRET).update(body).digest('hex');
    const response = await fetch(WEBHOOK_URL, {
      method: 'POST',
      headers: { 'Content-Type': 'application/json', 'X-Signature': `sha256=${signature}` },
      body,
      redirect: 'error',
      signal: AbortSignal.timeout(10_000),
    });
    await response.body?.cancel();
    // A throw brings the event back later.
    if (!response.ok) throw new Error(`The webhook answered with status ${response.status}.`);
  },
});
