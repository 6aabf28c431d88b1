import { createAnthropic } from '@ai-sdk/anthropic';
import { createOpenAI } from '@ai-sdk/openai';
import { aiSdk, defineConfig, defineTool, z } from 'toolwright';

const { CLAUDE_URL, GPT_URL } = process.env;
const apiKey = 'a-key-for-the-test';

const refund = defineTool({
  name: 'refund',
  description: 'Refunds an order',
  input: z.object({ id: z.string() }),
  effect: 'write',
  expose: 'both',
  action: () => ({ type: 'refund', cost: 2000 }),
  run: ({ id }) => ({ refunded: id }),
});

export default defineConfig({
  models: [
    aiSdk(createAnthropic({ baseURL: CLAUDE_URL, apiKey })('claude-sonnet-5-5'), { name: 'claude' }),
    aiSdk(createOpenAI({ baseURL: GPT_URL, apiKey })('gpt-5'), { name: 'gpt' }),
  ],
  tools: [refund],
});
