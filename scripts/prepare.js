// Builds for `npm pack` and for an install from git. On an older Node, `npm start` and `npm test` build instead.
import { build, NODE_MAJOR, setUp } from './setup.js';

if (process.env.npm_command === 'pack') setUp(['node']);
else if (parseInt(process.versions.node) >= NODE_MAJOR) build();
