import type { ToolDeclaration } from '../domain/model.ts';

/** Small and loose on purpose: small models fill it in, and the gap step explains whatever they get wrong. */
export const CREATE_TOOL: ToolDeclaration = {
  name: 'create_tool',
  description:
    'Makes a tool that is missing, tests it, and keeps it for later runs. You can call it on your next turn. ' +
    'Describe it in general terms and write no code: its author sees this spec, but not the task or the data.',
  input: {
    type: 'object',
    properties: {
      name: { type: 'string', description: 'In snake_case.' },
      description: { type: 'string', description: 'What it takes, what it does and what it returns.' },
      uses: {
        type: 'array',
        items: { type: 'string' },
        description: 'The existing tools that it may call, such as read_file.',
      },
      sample: { type: 'object', description: 'Real arguments to try it on, such as {"path":"data.bin"}.' },
      examples: {
        type: 'array',
        description: 'Cases that it must pass. Give only those that you are sure of.',
        items: {
          type: 'object',
          properties: { input: { type: 'object' }, output: { description: 'The exact result.' } },
          required: ['input', 'output'],
        },
      },
      input: { type: 'object', description: 'JSON Schema of its arguments. Default: as in the sample and examples.' },
      output: { type: 'object', description: 'JSON Schema of its result.' },
      steps: {
        type: 'array',
        items: { type: 'object' },
        description:
          'Only if it just chains existing tools: [{"id":"ticket","tool":"get_ticket","args":{"id":"$input.id"}},' +
          '{"tool":"get_user","args":{"id":"$ticket.ownerId"}}].',
      },
      repair: { type: 'boolean', description: 'True to fix a tool that was made earlier and fails.' },
    },
    required: ['name', 'description'],
  },
};
