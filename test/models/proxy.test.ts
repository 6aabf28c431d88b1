import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { expect, test } from '@jest/globals';
import { createProject } from '../support/cli.ts';
import { startGeminiServer } from '../support/gemini-server.ts';

const SIGN_IN = `import { gemini } from 'toolwright';
  const [baseUrl, token_url] = process.argv.slice(2);
  const credentials = { type: 'external_account', audience: 'shop', subject_token_type: 'jwt', token_url, credential_source: { file: 'subject' } };
  const model = gemini({ project: 'shop', baseUrl, googleAuthOptions: { projectId: 'shop', credentials } });
  const request = { purpose: 'agent', system: '', messages: [{ role: 'user', text: 'Well?' }] };
  console.log((await model.generate(request, { signal: AbortSignal.timeout(60_000) })).turn.text);`;

// Google's library loads its proxy agent late, from CommonJS, which is the hardest import to bundle.
test('the built package signs in to Vertex AI through a proxy', async () => {
  const api = await startGeminiServer(['Yes.']);
  const tunnelled = [];
  const issuer = createServer((_request, response) => {
    response.setHeader('content-type', 'application/json').end('{"access_token":"a-token","expires_in":3600}');
  }).on('connect', (request, socket) => {
    tunnelled.push(request.url);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    socket
      .on('error', () => {})
      .pipe(connect(issuer.address().port, '127.0.0.1').on('error', () => {}))
      .pipe(socket);
  });
  await once(issuer.listen(0, '127.0.0.1'), 'listening');
  const host = `127.0.0.1:${issuer.address().port}`;
  const project = createProject({ 'sign-in.mjs': SIGN_IN, subject: 'a-subject' });
  try {
    const env = { HTTPS_PROXY: `http://${host}`, NO_PROXY: '', no_proxy: '' };
    const { ended } = project.spawn(process.execPath, ['sign-in.mjs', api.url, `http://${host}/token`], { env });
    expect(await ended).toMatchObject({ stdout: 'Yes.\n' });
    expect(tunnelled).toEqual([host]);
  } finally {
    issuer.close();
    await Promise.all([project.remove(), api.close()]);
  }
});
