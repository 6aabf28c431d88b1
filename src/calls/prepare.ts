/** The first two steps of the call path: grant and validate. */
import type { Attempt, Call, CallSite, Failed } from '../domain/call.ts';
import { failureOf, ToolwrightError } from '../domain/errors.ts';
import type { Wire } from '../domain/wire.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import type { MadeTools } from '../store/made-tools.ts';
import type { Tool } from '../tools/tool.ts';
import type { Fixed, Granted, Prepared } from './call.ts';
import type { Parser } from './parsed.ts';
import { mayAsk } from './policy.ts';

/** Throws `not_found` or `not_allowed`. */
async function grant(run: ActiveRun, name: string, { via, made }: CallSite): Promise<Tool> {
  const refuse = (message: string): ToolwrightError => new ToolwrightError('not_allowed', message);
  if (made && !made.uses.includes(name)) {
    throw refuse(`${made.name} may call only the tools in its "uses": ${made.uses.join(', ') || 'none'}.`);
  }
  const tool = await run.tool(name, made?.calls?.[name]?.version);
  if (tool.expose === 'direct' && via === 'code') {
    throw refuse(`${name} cannot be called from code (its "expose" is "direct"). Call it directly.`);
  }
  if (tool.expose === 'code' && via === 'direct') {
    throw refuse(`${name} can be called only from code (its "expose" is "code"), as in: await tools.${name}({ … })`);
  }
  if (made?.readOnly && tool.effect === 'write') {
    throw refuse(`${made.name} was registered as read-only, but ${name} now writes. Make ${made.name} again.`);
  }
  return tool;
}

interface Needs {
  parser: Parser;
  madeTools: MadeTools;
}

export class Preparer {
  readonly #needs: Needs;

  constructor(needs: Needs) {
    this.#needs = needs;
  }

  async prepare(run: ActiveRun, call: Call<Wire>, attempt: Attempt): Promise<Prepared | Failed> {
    try {
      const tool = await grant(run, call.tool, call.caller);
      if (tool.effect === 'write') await this.#checkNotRetired(run, call.caller);
      const granted = { run, call, tool };
      const approved = Object.keys(attempt.granted).length > 0;
      const isFirst = attempt.number === 1 && !attempt.strategy && !approved;
      if (tool.kind !== 'made' && !(isFirst && tool.effect === 'read' && !mayAsk(tool))) {
        return preparedOf(granted, await this.#needs.parser.fix(granted, { approved }));
      }
      const value = await this.#needs.parser.parse(granted);
      const keep = async (): Promise<Prepared> => preparedOf(granted, await this.#needs.parser.keep(granted, value));
      return { ...granted, args: () => value, keep };
    } catch (error) {
      return { status: 'failed', error: failureOf(error) };
    }
  }

  /** For a write that will not be attempted again. `undefined` when it is not granted or not valid. */
  async prepareEnded(run: ActiveRun, call: Call<Wire>): Promise<Prepared | undefined> {
    try {
      const granted = { run, call, tool: await grant(run, call.tool, call.caller) };
      return preparedOf(granted, await this.#needs.parser.fix(granted, { approved: false, ended: true }));
    } catch (error) {
      if (error instanceof ToolwrightError) return undefined;
      throw error;
    }
  }

  /** Retiring a tool is how an operator stops it, so one that is running makes no further write. */
  async #checkNotRetired({ record }: ActiveRun, { made }: CallSite): Promise<void> {
    if (!made || (await this.#needs.madeTools.heads(record.scope, made.name)).at(-1)?.state !== 'retired') return;
    throw new ToolwrightError('not_allowed', `${made.name} was retired while it ran, so it makes no more writes.`);
  }
}

function preparedOf(granted: Granted, fixed: Fixed): Prepared {
  const prepared: Prepared = { ...granted, fixed, args: fixed.value, keep: async () => prepared };
  return prepared;
}
