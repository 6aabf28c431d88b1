// `node scripts/run.js [--postgres] ARGS…` sets the checkout up, then runs `node ARGS…` on a Node that is new enough.
import { spawn } from 'node:child_process';
import { constants } from 'node:os';
import { providePgBouncer, setUp } from './setup.js';

const args = process.argv.slice(2);
const postgres = args[0] === '--postgres';
setUp(['node', 'temporal', ...(postgres ? ['postgres'] : [])]);
if (postgres) providePgBouncer();

const child = spawn('node', args.slice(postgres ? 1 : 0), { stdio: 'inherit' });
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => child.kill(signal));
child.on('exit', (code, signal) => process.exit(code ?? 128 + constants.signals[signal]));
