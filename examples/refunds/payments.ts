// A stand-in for a payment provider, on loopback. No money moves.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';

export interface Order {
  merchant: string;
  id: number;
  customer: string;
  dollars: number;
}

const ORDERS: Order[] = [
  { merchant: 'acme', id: 17, customer: 'ana', dollars: 40 },
  { merchant: 'acme', id: 18, customer: 'ana', dollars: 900 },
  { merchant: 'globex', id: 17, customer: 'ana', dollars: 25 },
];

/** Serves `GET /MERCHANT/orders/ID` and `POST /MERCHANT/orders/ID/refund`. */
export async function startPayments() {
  /** By idempotency key. It pays for every key that it has not seen, even when the order has been refunded. */
  const refunds = new Map<string, Order & { refund: string }>();
  const server = createServer((request, response) => {
    const [, merchant, , id] = request.url!.split('/');
    const order = ORDERS.find((each) => each.merchant === merchant && String(each.id) === id);
    if (!order) return void response.writeHead(404).end();
    if (request.method === 'GET') return void response.end(JSON.stringify(order));
    const key = String(request.headers['idempotency-key']);
    if (!refunds.has(key)) refunds.set(key, { ...order, refund: `R-${refunds.size + 1}` });
    response.end(JSON.stringify(refunds.get(key)));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { server, refunds, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}
