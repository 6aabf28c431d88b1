/** An MCP server on no SDK, which writes JSON as text. Run as a program, it speaks on stdio. */
import { Lines } from '../../src/net/lines.ts';

export const ID = '1915883588174806058';

const byId = `{"type":"object","properties":{"id":{"type":"integer","maximum":9223372036854775807}},"required":["id"]}`;
const TOOLS = `[
  {"name":"latest","inputSchema":{"type":"object"},"outputSchema":${byId},"annotations":{"readOnlyHint":true}},
  {"name":"refund","inputSchema":${byId}},
  {"name":"say","inputSchema":{"type":"object"}},
  {"name":"find","inputSchema":{"type":"object","properties":{"price":{"type":"number"},"name":{"type":"string"},
   "either":{"type":["integer","string"]},"where":{"type":"object"}}}},
  {"name":"bare"},
  {"name":"listy","inputSchema":{"type":"array"},"outputSchema":"none"},
  {"name":"odd / name","description":7,"annotations":{"readOnlyHint":"yes"},"icons":3,"outputSchema":null,
   "inputSchema":{"properties":{"n":{"type":"int","unit":"kg"}},"required":null}},
  {"description":"No name"}, null
]`.replaceAll('\n', '');

/** The reply to one message, if it needs one. `say` answers with its `json` as it is. Any other tool but `latest` answers with the request's own text. */
export function replyTo(message) {
  const { id, method, params } = JSON.parse(message);
  if (id === undefined) return undefined;
  const echo = JSON.stringify(`Got ${message}`);
  const result = {
    initialize:
      '{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"raw","version":"1"}}',
    'tools/list': `{"tools":${TOOLS},"nextCursor":null}`,
    'tools/call':
      params?.name === 'latest'
        ? `{"content":[{"type":"text","text":"{\\"id\\": ${ID}}"}],"structuredContent":{"id":${ID}}}`
        : params?.name === 'say'
          ? `{"content":[],"structuredContent":{"v":${params.arguments.json},"given":${JSON.stringify(params.arguments.v)}}}`
          : `{"content":[{"type":"text","text":${echo},"annotations":null}],"structuredContent":null,"isError":null}`,
  }[method];
  const body = result ? `"result":${result}` : '"error":{"code":-32601,"message":"No such method"}';
  return `{"jsonrpc":"2.0","id":${JSON.stringify(id)},\n${body}}`;
}

if (process.argv[2] === 'stdio') {
  console.log('Starting up');
  const lines = new Lines(Infinity);
  for await (const chunk of process.stdin) {
    for (const reply of lines.add(chunk).map(replyTo)) if (reply) console.log(reply.replace('\n', ''));
  }
}
