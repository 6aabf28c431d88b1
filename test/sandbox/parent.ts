// A process that owns a sandbox, for the tests of what becomes of its children.
// It takes the build, which starts sooner than the source.
import { DEFAULT_LIMITS } from '../../dist/domain/limits.js';
import { runToEnd } from '../../dist/programs/driver.js';
import { createSandbox } from '../../dist/sandbox/sandbox.js';

const [bubblewrap, source] = process.argv.slice(2);
const limits = { ...DEFAULT_LIMITS, cpu: 600_000 };
const sandbox = createSandbox({ libraries: [], resolveDir: '.', bubblewrap });
const { bundle } = await sandbox.compile(source, limits);
const layers = await sandbox.layers();
const end = await runToEnd(sandbox, bundle, {
  scope: 'default',
  input: { json: 'null' },
  limits,
  answer({ tool }) {
    setTimeout(() => console.log(tool), 100);
    return Promise.resolve({ status: 'done', value: { json: 'null' } });
  },
});
console.log(JSON.stringify({ end, layers }));
