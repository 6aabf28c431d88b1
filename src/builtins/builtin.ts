import type { z } from 'zod';
import type { JsonSchema } from '../domain/json.ts';
import { defineTool, type ToolDefinition } from '../tools/define.ts';
import type { HostTool } from '../tools/tool.ts';

/** Every built-in is a read: none changes anything outside its own run. */
export function builtin<Input extends z.ZodType, Output extends z.ZodType | JsonSchema = JsonSchema>(
  definition: Omit<ToolDefinition<Input, Output>, 'effect'>,
): HostTool {
  return { ...defineTool({ ...definition, effect: 'read' }), kind: 'builtin' };
}
