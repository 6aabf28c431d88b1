// Builds for `npm pack` and for an install from git. On an older Node, `npm start` and `npm test` build instead.
import { build, NODE_MAJOR } from './setup.js';

if (parseInt(process.versions.node) >= NODE_MAJOR) {
  build();
} else if (process.env.npm_command === 'pack') {
  console.error(`Packing Toolwright needs Node ${NODE_MAJOR} or newer; this is Node ${process.versions.node}.`);
  process.exitCode = 1;
}
