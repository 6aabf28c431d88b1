import { userInfo } from 'node:os';
import { afterAll, expect, test } from '@jest/globals';
import { resolveConfig } from '../../src/config/config.ts';
import { Tokens } from '../../src/http/tokens.ts';
import { createProject, onSharedServer } from '../support/cli.ts';
import { eventually } from '../support/processes.ts';

const SECRET = 'a-secret-of-24-characters';
const config = `export default { serve: { tokens: { ops: { secret: process.env.OPS_TOKEN } } } };`;
const team = createProject({ 'toolwright.config.js': config }, onSharedServer());
const local = createProject({ 'toolwright.config.js': config });
const bare = createProject({}, onSharedServer());
afterAll(() => Promise.all([team, local, bare].map((project) => project.remove())));

async function request(url, token, body) {
  const headers = { authorization: `Bearer ${token}` };
  return (await fetch(url, { headers, ...(body && { method: 'POST', body: JSON.stringify(body) }) })).json();
}

test.concurrent(
  "dev prints a ready link, needs none of a deployment's secrets, and links runs to its Web UI",
  async () => {
    const dev = local.start(['dev', '--inbox-port', '0']);
    const [, url, token] = await dev.prints(/Inbox +(http:\/\/127\.0\.0\.1:\d+)\/#token=(\S{32})\n/);
    expect(await request(`${url}/api/me`, token)).toEqual({
      name: userInfo().username,
      can: ['start', 'decide', 'complete'],
    });
    const { temporalUrl } = await request(`${url}/api/runs`, token, { kind: 'call', tool: 'list_files', id: 'first' });
    await eventually(async () => (await request(`${url}/api/runs/first`, token)).status === 'completed');
    // The Web UI answers the same path from its own API.
    const shown = await (await fetch(temporalUrl.replace('/namespaces', '/api/v1/namespaces'))).json();
    expect(shown.workflowExecutionInfo.execution.workflowId).toBe('first');
    expect((await dev.stop()).code).toBe(0);
  },
);

test.concurrent("serve takes the config's tokens, prints none of them, and says when its port is taken", async () => {
  const env = { OPS_TOKEN: `${SECRET}\n` };
  const serve = team.start(['serve', '--port', '0'], { env });
  const [, url, port] = await serve.prints(/Inbox +(http:\/\/127\.0\.0\.1:(\d+))\/\n/);
  expect((await request(`${url}/api/me`, SECRET)).name).toBe('ops');
  expect(await team.run(['serve', '--port', port], { env })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('the port is taken'),
  });
  const { code, stdout, stderr } = await serve.stop();
  expect(code).toBe(0);
  expect(stdout + stderr).not.toContain(SECRET);
});

test.concurrent('serve does not start with a missing secret, nor on another address with no named token', async () => {
  expect(await team.run(['serve', '--port', '0'])).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/"ops".*has no secret/),
  });
  expect(await bare.run(['serve', '--port', '0', '--host', '127.0.0.2'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('serve.tokens'),
  });
});

test.each([
  [{ a: { secret: 'short' } }, 'shorter than 24'],
  [{ a: { secret: `Bearer ${SECRET}` } }, 'a space'],
  [{ a: { secret: SECRET }, b: { secret: SECRET } }, 'same secret as "a"'],
  [{ a: { secret: SECRET, scopes: [] } }, 'scopes: is empty'],
  [{ a: { secret: SECRET, scope: 'acme' } }, '"scope"'],
  [{ a: SECRET }, 'expected { secret'],
])('the tokens %j are refused', (tokens, cause) => {
  const load = () => new Tokens(Object.entries(resolveConfig({ serve: { tokens } }).serve.tokens));
  expect(load).toThrow(cause);
  expect(load).not.toThrow(SECRET);
});
