#!/usr/bin/env node
// Only syntax that an old Node can parse belongs here, so that it gets the message below.
import module from 'node:module';

if (parseInt(process.versions.node) < 24) {
  console.error(`Toolwright needs Node 24 or newer (https://nodejs.org); this is Node ${process.versions.node}.`);
  process.exit(1);
}
module.enableCompileCache();
void import('../dist/cli/main.js');
