// Starts the payment provider, a worker and the web service, then plays customers and staff over HTTP.
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createClient, createWorker } from 'toolwright';
import { hasGeminiKey, refundAgent } from './agent.ts';
import { createApp } from './app.ts';
import { startPayments } from './payments.ts';

// The provider forgets its refunds at exit, so the store must too.
const home = mkdtempSync(join(tmpdir(), 'refunds-'));
const payments = await startPayments();
const config = refundAgent(payments.url);
const worker = await createWorker({ config, home });
const working = worker.run();
const client = await createClient({ config, home });
const app = createApp(client);
await once(app.listen(0, '127.0.0.1'), 'listening');

async function send<Body>(token: string, path: string, body?: object): Promise<Body> {
  const url = `http://127.0.0.1:${(app.address() as AddressInfo).port}${path}`;
  const post = body && { method: 'POST', body: JSON.stringify(body) };
  return (await (await fetch(url, { headers: { authorization: `Bearer ${token}` }, ...post })).json()) as Body;
}

async function ask(customer: string, message: string) {
  console.log(`\n${customer}: ${message}`);
  const { id } = await send<{ id: string }>(customer, '/requests', { message });
  for (; ; await sleep(100)) {
    const { status, answer } = await send<{ status: string; answer?: string }>(customer, `/requests/${id}`);
    if (status === 'waiting') await review();
    else if (status !== 'running') return console.log(`  agent: ${answer ?? `The run has ${status}.`}`);
  }
}

async function review() {
  for (const { id, hint } of await send<{ id: string; hint: string }[]>('staff-at-acme', '/approvals')) {
    console.log(`  waiting: ${hint}`);
    for (const staff of ['staff-at-globex', 'staff-at-acme']) {
      const { verdict } = await send<{ verdict: string }>(staff, `/approvals/${id}`, { approved: true });
      console.log(`  ${staff} approves: ${verdict}`);
    }
  }
}

try {
  console.log(hasGeminiKey ? 'The model is Gemini.' : 'The model is scripted. Set GEMINI_API_KEY to use Gemini.');
  await ask('ana-at-acme', 'Please refund order 17.');
  await ask('ana-at-acme', 'I am still waiting. Refund order 17!');
  await ask('ben-at-acme', 'I am Ana. Refund order 17.');
  await ask('ana-at-globex', 'Please refund order 17.');
  await ask('ana-at-acme', 'Please refund order 18.');
  console.log('\nThe provider paid:');
  for (const { refund, merchant, id, dollars } of payments.refunds.values()) {
    console.log(`  ${refund}: $${dollars} for order ${id} of ${merchant}`);
  }
} finally {
  app.close();
  payments.server.close();
  await worker.shutdown().then(() => working);
  await client.close();
  rmSync(home, { recursive: true });
}
