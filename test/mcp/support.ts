/** The official client, talking to the built command in a project folder. */
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { BIN } from '../support/cli.ts';

export async function connect(project, settings, args = [], clientOptions = {}) {
  const transport = new StdioClientTransport({
    command: process.execPath,
    args: [BIN, 'mcp', '--project', project.folder, '--wait', '100s', ...args],
    env: { PATH: process.env.PATH, TEMPORAL_CLI_PATH: process.env.TEMPORAL_CLI_PATH ?? '', ...settings },
    stderr: 'pipe',
  });
  const seen = { stderr: '', errors: [] };
  transport.stderr.on('data', (chunk) => (seen.stderr += chunk));
  const client = new Client({ name: 'test', version: '1' }, clientOptions);
  client.onerror = (error) => seen.errors.push(error);
  await client.connect(transport, { timeout: 100_000 });

  const raw = (name, input, options) => client.callTool({ name, arguments: input }, { timeout: 110_000, ...options });
  return {
    client,
    seen,
    pid: transport.pid,
    raw,
    /** The reply's first text, parsed. */
    call: async (name, input, options) => JSON.parse((await raw(name, input, options)).content[0].text),
  };
}
