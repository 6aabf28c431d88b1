import { readFile } from 'node:fs/promises';
import type { TLSConfig } from '@temporalio/client';
import type { Settings } from '../config/settings.ts';
import { messageOf, ToolwrightError } from '../domain/errors.ts';
import { leaseServer, type Lease } from './lease.ts';

export interface Target {
  /** For `Connection.connect` and `NativeConnection.connect` alike. */
  options: { address: string; apiKey?: string; tls?: TLSConfig | boolean };
  /** Present for the embedded server. */
  lease?: Lease;
}

/** Where Temporal is and how to reach it. With no address, that is the embedded server, which this starts if need be. */
export async function findTemporal({ address, home, namespace }: Settings, env = process.env): Promise<Target> {
  if (address !== undefined) {
    return { options: { address, apiKey: env.TEMPORAL_API_KEY?.trim() || undefined, tls: await tlsFrom(env) } };
  }
  const lease = await leaseServer({ home, namespace });
  return { options: { address: lease.address }, lease };
}

export function unreachable(address: string, cause: unknown): ToolwrightError {
  const advice =
    'start it, or check TEMPORAL_ADDRESS and the TLS settings (with no address, an embedded server is used)';
  return new ToolwrightError('unavailable', `Cannot reach Temporal at ${address}; ${advice}.`, { cause });
}

export function refused(address: string, cause: unknown): ToolwrightError {
  const message = `Temporal at ${address} refused these credentials; check TEMPORAL_API_KEY and TEMPORAL_NAMESPACE.`;
  return new ToolwrightError('unavailable', message, { cause });
}

/** The variables that Temporal's own CLI reads. With none of them, the SDK turns TLS on when there is an API key. */
async function tlsFrom(env: NodeJS.ProcessEnv): Promise<TLSConfig | boolean | undefined> {
  async function pem(name: string): Promise<Uint8Array | undefined> {
    const { [`${name}_DATA`]: data, [`${name}_PATH`]: path } = env;
    if (!path) return data ? Buffer.from(data) : undefined;
    return readFile(path).catch((error: unknown) => {
      throw new ToolwrightError('invalid_input', `Cannot read ${name}_PATH: ${messageOf(error)}.`);
    });
  }

  const wanted = env.TEMPORAL_TLS?.trim().toLowerCase();
  if (wanted === 'false' || wanted === '0') return false;
  const crt = await pem('TEMPORAL_TLS_CLIENT_CERT');
  const key = await pem('TEMPORAL_TLS_CLIENT_KEY');
  if (!crt !== !key) {
    throw new ToolwrightError(
      'invalid_input',
      'Set both TEMPORAL_TLS_CLIENT_CERT_PATH and TEMPORAL_TLS_CLIENT_KEY_PATH, or neither.',
    );
  }
  const tls = {
    clientCertPair: crt && key && { crt, key },
    serverRootCACertificate: await pem('TEMPORAL_TLS_SERVER_CA_CERT'),
    serverNameOverride: env.TEMPORAL_TLS_SERVER_NAME || undefined,
  };
  return Object.values(tls).some(Boolean) ? tls : wanted ? true : undefined;
}
