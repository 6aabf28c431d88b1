// A stand-in for a wiki's API, on loopback, with one page and its made-up history.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';

const PAGE_SIZE = 100;
const HOUR_MS = 3_600_000;
const COMMENTS = ['Fix a typo', 'Add a source', 'Revert', 'Reword the lead', 'Update figures'];

export const TITLE = 'Lighthouse';

/** Newest first. */
export const REVISIONS = Array.from({ length: 1500 }, (_, index) => ({
  id: index + 1,
  timestamp: new Date(Date.UTC(2010, 0, 1) + (index * 80 + ((index * index) % 71)) * HOUR_MS).toISOString(),
  user: `editor${(index * 31) % 97}`,
  comment: COMMENTS[index % COMMENTS.length],
})).toReversed();

/** Serves `GET /revisions?title=…&offset=…`, a hundred at a time. */
export async function startWiki() {
  const server = createServer((request, response) => {
    const query = new URL(request.url!, 'http://wiki').searchParams;
    if (query.get('title') !== TITLE) return void response.writeHead(404).end();
    const from = Number(query.get('offset'));
    const to = from + PAGE_SIZE;
    response.end(JSON.stringify({ revisions: REVISIONS.slice(from, to), next: to < REVISIONS.length ? to : null }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { server, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}
