/** A front door like Temporal Cloud's, on loopback: TLS, and an API key or a client certificate, before a plain server. */
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, createSecureServer } from 'node:http2';
import { join } from 'node:path';

export const SERVER_NAME = 'temporal.test';
const PERMISSION_DENIED = '7';
const UNAUTHENTICATED = '16';

/** Writes NAME.pem and NAME.key. With no `signer` it is an authority. */
export function makeCertificate(folder, name, signer) {
  const [cert, key] = ['pem', 'key'].map((extension) => join(folder, `${name}.${extension}`));
  const leaf = signer && [
    ['-CA', signer.cert, '-CAkey', signer.key],
    ['-addext', 'basicConstraints=CA:FALSE', '-addext', `subjectAltName=DNS:${name}`],
  ];
  const request = [
    'req',
    '-x509',
    '-newkey',
    'rsa:2048',
    '-nodes',
    '-subj',
    `/CN=${name}`,
    '-out',
    cert,
    '-keyout',
    key,
  ];
  execFileSync('openssl', [...request, ...(leaf?.flat() ?? [])], { stdio: 'pipe' });
  return { cert, key };
}

/**
 * With `apiKey` it wants that key on every request, and with `clientCa` a certificate signed by it.
 * It denies OperatorService, as Cloud does, and `calls` lists the methods that it has passed on.
 */
export async function startTlsProxy(target, identity, { apiKey, clientCa }) {
  const sessions = [];
  const calls = [];
  const server = createSecureServer({
    cert: readFileSync(identity.cert),
    key: readFileSync(identity.key),
    ...(clientCa && { ca: readFileSync(clientCa.cert), requestCert: true }),
  });
  server.on('session', (session) => {
    const upstream = connect(`http://${target}`).on('error', () => {});
    sessions.push(session, upstream);
    session.on('stream', (stream, headers) => {
      stream.on('error', () => {});
      const refuse = (status) =>
        stream.respond({ 'content-type': 'application/grpc', 'grpc-status': status }, { endStream: true });
      if (apiKey !== undefined && headers.authorization !== `Bearer ${apiKey}`) return refuse(UNAUTHENTICATED);
      const [, service, method] = headers[':path'].split('/');
      if (service.endsWith('.OperatorService')) return refuse(PERMISSION_DENIED);
      calls.push(method);
      relay(stream, headers, upstream);
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    address: `127.0.0.1:${server.address().port}`,
    calls,
    close() {
      for (const session of sessions) session.destroy();
      return new Promise((closed) => server.close(closed));
    },
  };
}

function relay(stream, headers, upstream) {
  const request = upstream.request({ ...headers, ':scheme': 'http' }).on('error', () => stream.destroy());
  stream.on('aborted', () => request.destroy()).pipe(request);
  let trailers = {};
  request.on('trailers', (received) => (trailers = received));
  request.on('response', (response) => {
    if (stream.destroyed) return;
    if ('grpc-status' in response) return stream.respond(response, { endStream: true });
    stream.respond(response, { waitForTrailers: true });
    request.pipe(stream.on('wantTrailers', () => stream.sendTrailers(trailers)));
  });
}
