// The airline's back office: it issues each ticket that was asked for, and says so by webhook.
import { ticketRequests } from './services.ts';

const { AIRLINE_TOKEN, TOOLWRIGHT_URL = 'http://127.0.0.1:8234' } = process.env;

for (const { flight, key } of ticketRequests()) {
  const response = await fetch(`${TOOLWRIGHT_URL}/api/writes/${key}/complete`, {
    method: 'POST',
    headers: { authorization: `Bearer ${AIRLINE_TOKEN}`, 'content-type': 'application/json' },
    body: JSON.stringify({ result: { ticket: `ticket-for-${flight}` } }),
  });
  console.log(`${flight}: ${response.status} ${await response.text()}`);
  if (!response.ok) process.exitCode = 1;
}
