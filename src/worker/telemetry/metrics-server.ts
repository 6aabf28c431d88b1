import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { messageOf, ToolwrightError } from '../../domain/errors.ts';
import type { Metrics } from './metrics.ts';

export interface MetricsOptions {
  /** 0 takes any free one. */
  port: number;
  /** Default: `127.0.0.1`. The endpoint has no authentication. */
  host?: string;
}

export async function serveMetrics(
  metrics: Metrics,
  { port, host = '127.0.0.1' }: MetricsOptions,
): Promise<{ url: string; close(): Promise<void> }> {
  const server = createServer((request, response) => {
    if (request.url?.split('?')[0] !== '/metrics') return void response.writeHead(404).end('See /metrics.\n');
    metrics.scrape().then(
      ({ contentType, body }) => response.writeHead(200, { 'content-type': contentType }).end(body),
      () => response.writeHead(500).end(),
    );
  });
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    throw new ToolwrightError('unavailable', `Cannot serve metrics on port ${port} of ${host}: ${messageOf(error)}.`);
  }
  const bound = server.address() as AddressInfo;
  return {
    url: `http://${bound.family === 'IPv6' ? `[${bound.address}]` : bound.address}:${bound.port}/metrics`,
    async close() {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}
