import { CommanderError } from 'commander';
import { flush, note, printJson } from './output.ts';
import { program } from './program.ts';

// A reader such as `head` may leave early, or the terminal may close. The work goes on, so that no run is cut short by it.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE' && error.code !== 'EIO') throw error;
  });
}

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof CommanderError)) throw error;
  if (error.exitCode !== 0) {
    process.exitCode = 2;
    // The value of an unknown option may be a token's secret.
    const said = error.message.replace(/^error: /, '').replace(/^(unknown option '[^=]*)=.*'/s, "$1'");
    const message = error.code === 'commander.help' ? 'Name a command.' : said;
    if (error.code !== 'commander.help') note(message.replace('\n', ' '), 'red');
    if (process.argv.includes('--json')) printJson({ error: { code: 'invalid_input', message } });
  }
}
await flush();
// A config may have opened pools and timers that we cannot close.
process.exit();
