/**
 * The SDK refuses a whole list for one odd tool, and a whole result, after the tool has run, for one odd part.
 * This client carries both past that check under `_meta`, and leaves pages, headers and protocol versions to the SDK.
 */
import { Client, type JSONRPCResponse } from '@modelcontextprotocol/client';
import { toResult, type RemoteResult } from './results.ts';

const GIVEN = 'toolwright/given';

export class TolerantClient extends Client {
  async listAsGiven(options: Parameters<Client['listTools']>[1]): Promise<unknown[]> {
    const { tools } = await this.listTools(undefined, options);
    return tools.map(({ _meta }) => _meta![GIVEN]);
  }

  async callAsGiven(...call: Parameters<Client['callTool']>): Promise<RemoteResult> {
    const result = await this.callTool(...call);
    return toResult((result._meta?.[GIVEN] ?? result) as Record<string, unknown>);
  }

  protected override _onresponse(response: JSONRPCResponse): void {
    super._onresponse('result' in response ? { ...response, result: wrapped(response.result) } : response);
  }
}

/** Of the requests that this client makes, only a call is answered with content, and only a list with tools. */
function wrapped(result: Record<string, unknown>): Record<string, unknown> {
  if (['content', 'structuredContent', 'isError'].some((key) => key in result)) {
    const { structuredContent: _structured, isError: _isError, ...rest } = result;
    return { ...rest, content: [], _meta: { [GIVEN]: result } };
  }
  if (!Array.isArray(result.tools)) return result;
  const tools = result.tools.map((tool: unknown) => ({
    name: 'tool',
    inputSchema: { type: 'object' },
    _meta: { [GIVEN]: tool },
  }));
  return { ...result, tools, nextCursor: result.nextCursor ?? undefined };
}
