import { once } from 'node:events';
import { createServer } from 'node:net';
import { afterAll, expect, test } from '@jest/globals';
import { BIN, createProject, onSharedServer } from '../support/cli.ts';

const project = createProject(
  {
    'throws.mjs': 'throw new Error("no ERP_URL");',
    'unparsable.ts': 'export default { tools: [ }',
    'wide.ts': Buffer.from('\ufeffexport default {};', 'utf16le'),
    'misshapen.mjs': 'export default { tools: 3 };',
  },
  onSharedServer(),
);
afterAll(() => project.remove());

async function refusal(args, options) {
  const { code, stdout, stderr } = await project.run(args, options);
  expect({ stdout, stderr }).toEqual({ stdout: '', stderr: expect.stringMatching(/^.+\n$/) });
  expect(stderr).not.toMatch(/TOOLWRIGHT_DEBUG|node_modules/);
  return `${code} ${stderr}`;
}

test.concurrent.each([
  ['an unknown command', ['aprove'], /^2 .*Did you mean approve/],
  ['a missing operand', ['show'], /^2 .*argument 'run'/],
  ['a missing program', ['exec', 'absent.js'], /^2 Cannot read absent.js: there is no such file/],
  ['a folder as an attachment', ['run', 'go', '--file', '.'], /^2 .*it is a folder/],
  ['a context that is no object', ['call', 'a', '--context', '[]'], /^2 --context must be a JSON object/],
  ['--force with no --out', ['call', 'a', '--force'], /^2 --force goes with --out/],
  ['a token where none is taken', ['runs', '--token=hush'], /^2 unknown option '--token'\n/],
  ['an unknown run', ['wait', 'nope'], /^1 .*"nope"/],
  ['a missing config', ['tools', 'list', '--config', 'absent.ts'], /^2 .*absent\.ts/],
  ['a config that throws', ['tools', 'list', '--config', 'throws.mjs'], /^2 .*throws\.mjs.*no ERP_URL/],
  ['a config that does not parse', ['tools', 'list', '--config', 'unparsable.ts'], /^2 .*unparsable\.ts/],
  ['a config saved as UTF-16', ['tools', 'list', '--config', 'wide.ts'], /^2 .*wide\.ts.*save it as UTF-8/],
  ['a config of the wrong shape', ['tools', 'list', '--config', 'misshapen.mjs'], /^2 .*tools/],
])('%s gets one line and no stack', async (_name, args, expected) => {
  expect(await refusal(args)).toMatch(expected);
});

test('a server that hangs up is named in one line, and doctor fails on it', async () => {
  const server = createServer((socket) => socket.destroy());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const env = { TEMPORAL_ADDRESS: `127.0.0.1:${server.address().port}` };
  const [call, worker, doctor] = await Promise.all([
    refusal(['call', 'list_files'], { env }),
    refusal(['worker'], { env }),
    project.run(['doctor'], { env }),
  ]).finally(() => server.close());
  for (const line of [call, worker]) expect(line).toMatch(new RegExp(`^1 .*${env.TEMPORAL_ADDRESS}`));
  expect(doctor).toMatchObject({ code: 1, stdout: expect.stringMatching(new RegExp(`✗.*${env.TEMPORAL_ADDRESS}`)) });
});

test('a config that cannot load does not stand in the way of questions', async () => {
  const broken = createProject({ 'toolwright.config.mjs': 'throw new Error("no ERP_URL");' });
  expect(await broken.json(['approvals']).finally(() => broken.remove())).toEqual([]);
});

test('with --json, an error is the one value on stdout', async () => {
  expect(await project.json(['runs', '--limit', 'all'], 2)).toMatchObject({ error: { code: 'invalid_input' } });
  expect(await project.json(['show', 'nope'], 1)).toMatchObject({ error: { code: 'not_found' } });
});

test('an older Node gets one line, from the command and from the library', async () => {
  const older = `data:text/javascript,Object.defineProperty(process.versions, 'node', { value: '22.1.0' })`;
  const { code, stderr } = await project.spawn(process.execPath, ['--import', older, BIN, 'runs']).ended;
  expect(`${code} ${stderr}`).toMatch(/^1 Toolwright needs Node 24 .* 22\.1\.0\.\n$/);
  const script = `require('toolwright').createClient().catch((error) => console.error(error.message))`;
  expect((await project.spawn(process.execPath, ['--import', older, '-e', script]).ended).stderr).toBe(stderr);
});

test('--help loads no package but the parser', async () => {
  project.write(
    'trace.mjs',
    `import { registerHooks } from 'node:module';
     registerHooks({ load: (url, context, next) => (console.error(url), next(url, context)) });`,
  );
  const { stderr } = await project.spawn(process.execPath, ['--import', './trace.mjs', BIN, '--help']).ended;
  expect(new Set(stderr.match(/(?<=node_modules\/|vendor\/)(?!chunk-)[^/.]+/g))).toEqual(new Set(['commander']));
});

test("in a project's subfolder, a command says where the project is", async () => {
  const nested = createProject({ 'toolwright.config.mjs': 'export default {};' });
  const script = 'mkdir sub && cd sub && "$0" "$1" runs';
  const { stderr } = await nested
    .spawn('sh', ['-c', script, process.execPath, BIN])
    .ended.finally(() => nested.remove());
  expect(stderr).toMatch(/^This folder has no config. To use the project in /);
});
