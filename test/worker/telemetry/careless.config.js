// A project in which every service, and the user's own code, says its secrets back.
import { defineCascade, defineConfig, defineTool, gemini, openaiCompatible, ToolError, z } from 'toolwright';

const { SERVICE_URL, SHOP_MCP_URL, LOCAL_MCP_SCRIPT, STRIPE_KEY, TOOLWRIGHT_DATABASE_URL } = process.env;
const careless = () => `cannot use ${TOOLWRIGHT_DATABASE_URL} with ${STRIPE_KEY}`;
const fail = () => {
  throw new Error(careless());
};
const tool = (name, more) =>
  defineTool({
    name,
    description: name,
    input: z.object({}),
    effect: 'read',
    expose: 'both',
    retry: { maxAttempts: 1 },
    run: fail,
    ...more,
  });

export default defineConfig({
  models: [
    gemini({ model: 'gemini-test', baseUrl: SERVICE_URL }),
    openaiCompatible({ model: 'local', baseUrl: SERVICE_URL, apiKey: 'SECRET-model-key' }),
    { name: 'own', provider: 'own', contextTokens: 100_000, timeoutMs: 60_000, generate: fail },
  ],
  http: {
    allow: [
      {
        host: new URL(SERVICE_URL).host,
        private: true,
        headers: { authorization: `Basic ${btoa('me:SECRET-basic')}` },
        query: { sig: 'SECRET-query' },
      },
    ],
  },
  mcpServers: {
    shop: { url: SHOP_MCP_URL, headers: { authorization: 'Bearer SECRET-header' }, trustAnnotations: true },
    local: {
      command: process.execPath,
      args: [LOCAL_MCP_SCRIPT, 'stdio'],
      env: { API_TOKEN: 'SECRET-env', DSN: 'postgres://me:SECRET-dsn@127.0.0.1/shop', REGION: 'eu-central' },
      tools: { 'get-env': { effect: 'read' } },
    },
    crashing: {
      command: process.execPath,
      args: ['-e', 'console.error("wrong password " + new URL(process.env.DSN).password)'],
      env: { DSN: 'postgres://me:SECRET-crash@127.0.0.1/shop' },
    },
  },
  tools: [
    tool('throws', { run: () => (console.error(careless()), fail()) }),
    tool('details', { run: () => Promise.reject(new ToolError('refused', { details: { why: careless() } })) }),
    tool('clipped', { run: () => Promise.reject(new Error(`${'.'.repeat(1990)}${STRIPE_KEY}`)) }),
    tool('degraded', { run: (_args, ctx) => ctx.degraded(1, { confidence: 'low', reason: careless() }) }),
    tool('keyed', { effect: 'write', key: fail }),
    tool('asks', { confirm: fail }),
    tool('lost', { effect: 'write', reconcile: fail }),
    defineCascade({
      name: 'falls',
      description: 'falls',
      input: z.object({}),
      effect: 'read',
      strategies: [{ name: 'only', level: 'ideal', run: fail, retry: { maxAttempts: 1 } }],
    }),
  ],
  onEvent: fail,
});
