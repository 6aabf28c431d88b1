import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, jest, test } from '@jest/globals';
import { createProject } from '../support/cli.ts';
import { eventually, processesMentioning } from '../support/processes.ts';
import { connect } from './support.ts';

// Each starts embedded servers of its own.
jest.setTimeout(300_000);

const CONFIG = `
import { execFileSync } from 'node:child_process';
import { appendFileSync, existsSync, writeSync } from 'node:fs';
import { defineConfig, defineTool, z } from 'toolwright';

function shout(who) {
  console.log(who + ' by console');
  process.stdout.write(who + ' by stream');
  writeSync(1, who + ' by descriptor');
  execFileSync('echo', [who + ' by child'], { stdio: 'inherit' });
}
shout('config');

export default defineConfig({
  tools: [
    defineTool({
      name: 'ship',
      description: 'Ships an order',
      input: z.object({ until: z.string() }),
      effect: 'write',
      expose: 'both',
      timeout: '5m',
      async run({ until }) {
        shout('tool');
        appendFileSync('shipped', 'once');
        while (!existsSync(until)) await new Promise((done) => setTimeout(done, 50));
        return 'shipped';
      },
    }),
  ],
});`;

const projects = [];
function project(config = CONFIG) {
  projects.push(createProject({ 'toolwright.config.mjs': config }));
  return projects.at(-1);
}
afterAll(() => Promise.all(projects.map((each) => each.remove())));

test.concurrent(
  'with nothing else running, stdout holds only the protocol, and closing stdin ends it all',
  async () => {
    const folder = project();
    const server = folder.start(['mcp', '--project', folder.folder, '--wait', '100s'], { input: null });
    const send = (message) => server.child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
    const clientInfo = { name: 'test', version: '1' };
    send({ id: 1, method: 'initialize', params: { protocolVersion: '2025-06-18', capabilities: {}, clientInfo } });
    await server.prints(/serverInfo/);
    expect(existsSync(join(folder.folder, '.toolwright/temporal.db'))).toBe(false);
    send({ method: 'notifications/initialized' });
    const code = "return tools.ship({ until: 'shipped' })";
    send({ id: 2, method: 'tools/call', params: { name: 'run_code', arguments: { code } } });
    await server.prints(/structuredContent/);
    expect(processesMentioning(folder.folder).length).toBeGreaterThan(2);

    server.child.stdin.end();
    const { code: exitCode, stdout, stderr } = await server.ended;
    const messages = stdout.trimEnd().split('\n');
    expect(messages.map((line) => JSON.parse(line))).toMatchObject([
      { id: 1 },
      { id: 2, result: { structuredContent: { result: 'shipped' } } },
    ]);
    expect(stderr.match(/(config|tool) by (console|stream|descriptor|child)/g)).toHaveLength(8);
    expect(exitCode).toBe(0);
    await eventually(() => processesMentioning(folder.folder).length === 0);
  },
);

test.concurrent(
  'killed during a write, it lets the write finish, leaves nothing, and the next one has the run',
  async () => {
    const folder = project();
    const first = await connect(folder, {}, ['--wait', '100ms']);
    const { runId } = await first.call('call_tool', { name: 'ship', args: { until: 'released' } });
    await eventually(() => existsSync(join(folder.folder, 'shipped')));
    process.kill(first.pid, 'SIGKILL');
    await eventually(() => first.seen.stderr.includes('Letting the calls in flight finish'));
    folder.write('released', '');
    await eventually(() => processesMentioning(folder.folder).length === 0);

    const second = await connect(folder, {});
    expect(await second.call('get_run', { runId })).toMatchObject({ result: 'shipped', writes: [{ status: 'done' }] });
    await second.client.close();
    expect(folder.read('shipped')).toBe('once');
  },
);

test.concurrent('a wrong option or config is explained on stderr, with nothing on stdout', async () => {
  const folder = project('export default { tols: [] };');
  const cases = [
    [['--json'], /tols/],
    [['--wait', '25'], /--wait takes a duration/],
    [['--project', 'nowhere'], /nowhere is not one/],
  ];
  for (const [args, cause] of cases) {
    const ended = await folder.run(['mcp', ...args], { input: null });
    expect(ended).toEqual({ code: 2, stdout: '', stderr: expect.stringMatching(cause) });
  }
});
