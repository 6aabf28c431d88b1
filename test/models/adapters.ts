/** Each adapter with each kind of server that it is meant for. */
import { createAnthropic } from '@ai-sdk/anthropic';
import { createOpenAI } from '@ai-sdk/openai';
import { aiSdk } from '../../src/models/ai-sdk.ts';
import { gemini } from '../../src/models/gemini.ts';
import { openaiCompatible } from '../../src/models/openai-compatible.ts';
import { candidate, startGeminiServer } from '../support/gemini-server.ts';
import { CHAT_PROVIDERS, serveChat, serveClaude, serveResponses, withRawArgs } from './providers.ts';

export const KEY = 'a-key-for-the-test';

export const claudeAt = (baseURL, more = {}) => createAnthropic({ baseURL, apiKey: KEY, ...more })('claude-sonnet-5-5');
export const openaiAt = (baseURL) => createOpenAI({ baseURL, apiKey: KEY });

async function serveGemini(lines) {
  let used = 0;
  return startGeminiServer(async () => {
    let line = lines[Math.min(used++, lines.length - 1)];
    if (typeof line === 'function') line = await line();
    if (!line.call) return line;
    const part = { functionCall: { name: line.call, args: 'ARGS' }, thoughtSignature: 'c2lnbmVk' };
    return withRawArgs(candidate([part]).body, line.args);
  });
}

const adapter = (serve, make) => ({ serve, make });

export const ADAPTERS = {
  gemini: adapter(serveGemini, (baseUrl, options) => gemini({ baseUrl, apiKey: KEY, ...options })),
  ...Object.fromEntries(
    CHAT_PROVIDERS.map((provider) => [
      provider,
      adapter(
        (lines) => serveChat(provider, lines),
        (baseUrl, options) => openaiCompatible({ model: provider, baseUrl, apiKey: KEY, ...options }),
      ),
    ]),
  ),
  'aiSdk anthropic': adapter(serveClaude, (url, options) => aiSdk(claudeAt(url), options)),
  'aiSdk openai responses': adapter(serveResponses, (url, options) => aiSdk(openaiAt(url)('gpt-5'), options)),
  'aiSdk openai chat': adapter(
    (lines) => serveChat('openai', lines),
    (url, options) => aiSdk(openaiAt(url).chat('gpt-5'), options),
  ),
};

/** `serving` is from `onLoopbackOnly`. */
export const setUpWith =
  (serving) =>
  async (name, lines, options = {}) => {
    const server = await serving(ADAPTERS[name].serve(lines));
    return { server, model: ADAPTERS[name].make(server.url, options) };
  };
