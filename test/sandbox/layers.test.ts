// Code that left its isolate would be plain Node in the child. These run such code there, against the test's own things.
import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, test } from '@jest/globals';
import { Launcher } from '../../src/sandbox/launcher.ts';

const PROBE = `
const net = require('node:net');
const outcome = (work) => { try { work(); return 'allowed' } catch (error) { return error.code } };
const channel = new net.Socket({ fd: 3 });
channel.write('ready');
channel.on('data', (data) => {
  const { file, port } = JSON.parse(data);
  const report = (connected) => channel.write(JSON.stringify({
    connected,
    inherited: 'PATH' in process.env,
    read: outcome(() => require('node:fs').readFileSync(file)),
    spawn: outcome(() => require('node:child_process').spawnSync(process.execPath, ['--version'])),
  }));
  net.connect(port, '127.0.0.1').on('connect', () => report(true)).on('error', () => report(false));
});`;

test.each(['auto', 'off'])('with bubblewrap %s, the child has what its layers say and no more', async (mode) => {
  const server = createServer((socket) => socket.on('error', () => {})).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const launcher = new Launcher(mode, () => Promise.resolve(PROBE));
  const child = await launcher.launch();
  try {
    child.channel.write(JSON.stringify({ file: import.meta.filename, port: server.address().port }));
    expect(JSON.parse(await once(child.channel, 'data'))).toEqual({
      connected: !launcher.bubblewrap.on,
      inherited: false,
      read: 'ERR_ACCESS_DENIED',
      spawn: 'ERR_ACCESS_DENIED',
    });
  } finally {
    child.kill();
    await child.exited;
    server.close();
  }
});
