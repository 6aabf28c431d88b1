/** Small models often write a call out, or announce it, and stop. Taken as an answer, that ends a run with nothing done. */
import type { Message, ToolDeclaration } from '../domain/model.ts';

const OPENING = 'Nothing was run: your reply holds no tool call.';

/** What to tell a model whose reply seems to stand for a call. It is told once, so that an answer may name a tool. */
export function reminderFor(text: string, tools: ToolDeclaration[], messages: Message[]): string | undefined {
  const last = messages.at(-1);
  if (last?.role === 'user' && last.text.startsWith(OPENING)) return undefined;
  const names = tools.map(({ name }) => RegExp.escape(name)).join('|');
  const signs = [
    String.raw`^\s*(?:(?:const|let) [^=\n]{1,80}= |return )?await tools\.\w+\(`,
    String.raw`"name":\s*"(?:${names})",\s*"(?:arguments|parameters)"`,
    String.raw`\b(?:I|we)(?: will|'ll| need to| should) (?:\w+ )?(?:call|use)\b[^.\n]{0,40}\b(?:${names})\b`,
  ];
  if (!new RegExp(signs.join('|'), 'im').test(text)) return undefined;
  return `${OPENING} If you meant to call a tool, make that function call now, with no other text. If not, give your final answer again.`;
}
