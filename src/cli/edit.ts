/** What may be typed at a prompt besides yes and no: the commands that strike and edit. */
import { isDeepStrictEqual } from 'node:util';
import type { PendingApproval } from '../domain/approval.ts';
import { isRecord, type Json, type JsonObject, type JsonSchema } from '../domain/json.ts';
import type { PlanLine } from '../domain/plan.ts';
import { clip } from '../domain/text.ts';
import { lineNumbers, type Changes } from './changes.ts';
import { visible } from './grid.ts';
import { objectArgument, parseJson, wrongUsage } from './input.ts';
import { note } from './output.ts';
import { describePlan, screenWidth } from './plan-view.ts';

/** Gives what was typed, or `undefined` once the terminal has closed. */
export type Prompt = (text: string) => Promise<string | undefined>;

interface Editor {
  help: string;
  /** The changes after one command. Throws `invalid_input` for one that it does not know. */
  apply(prompt: Prompt, command: string, changes: Changes): Promise<Changes>;
}

const MAX_SHOWN_CHARS = 60;

export function editorOf(question: PendingApproval): Editor | undefined {
  if (question.kind === 'plan') return planEditor(question);
  return question.kind === 'call' && question.inputs ? callEditor(question) : undefined;
}

function callEditor({ tool, args, given, inputs }: PendingApproval): Editor {
  const help = 'Type y or n, or first: "edit" to change its arguments, "keep" to take that back.';
  const original = given ?? args;
  return {
    help,
    async apply(prompt, command, changes) {
      const [verb, rest] = split(command);
      if (verb === 'keep' && rest === '') return {};
      if (verb !== 'edit') throw wrongUsage(help);
      const edited = await editArguments(prompt, rest, changes.args ?? original, inputs?.[tool]);
      return isDeepStrictEqual(edited, original) ? {} : { args: edited };
    },
  };
}

function planEditor(question: PendingApproval): Editor {
  const { lines = [], totals = {}, inputs } = question;
  const help = 'Type y or n, or first: "strike 2,7", "edit 5", "keep 2" to take a change back, "all" to see it whole.';
  const find = (text: string, verb: string): PlanLine[] =>
    lineNumbers(text, `"${verb}"`).map((number) => {
      if (number > lines.length) throw wrongUsage(`This plan has no line ${number}; its last is ${lines.length}.`);
      return lines[number - 1]!;
    });
  return {
    help,
    async apply(prompt, command, changes) {
      const [verb, rest] = split(command);
      const strike = new Set(changes.strike);
      const edits = { ...changes.edits };
      if (verb === 'all') note(describePlan({ ...question, lines, totals }, { width: screenWidth() }));
      else if (verb === 'strike' || verb === 'keep') {
        for (const { line } of find(rest, verb)) {
          delete edits[line];
          if (verb === 'strike') strike.add(line);
          else strike.delete(line);
        }
      } else if (verb === 'edit') {
        const [, number, json = ''] = /^(\d+)(?:[\s=]+(.*))?$/s.exec(rest) ?? [];
        if (number === undefined) throw wrongUsage('"edit" takes the number of one line, as in "edit 5".');
        const { line, tool, args, given } = find(number, verb)[0]!;
        edits[line] = await editArguments(prompt, json, edits[line] ?? given ?? args, inputs?.[tool]);
        if (isDeepStrictEqual(edits[line], given ?? args)) delete edits[line];
        else strike.delete(line);
      } else throw wrongUsage(help);
      return { strike: [...strike].sort((a, b) => a - b), edits };
    },
  };
}

function split(command: string): [verb: string, rest: string] {
  const [, verb = '', rest = ''] = /^(\S+)\s*(.*)$/s.exec(command) ?? [];
  return [verb.toLowerCase(), rest];
}

/** All the arguments: those in `json`, or else each as it is asked for. */
async function editArguments(prompt: Prompt, json: string, before: Json, schema?: JsonSchema): Promise<JsonObject> {
  if (json.trim() === '@-') throw wrongUsage('The terminal is stdin here; type the JSON, or give @FILE.');
  const args = json === '' ? await askEach(prompt, before, schema) : (await objectArgument(json, 'The edit'))!;
  note(`Now: ${visible(JSON.stringify(args))}`);
  return args;
}

async function askEach(prompt: Prompt, before: Json, schema?: JsonSchema): Promise<JsonObject> {
  const properties = new Map(Object.entries(isRecord(schema?.properties) ? schema.properties : {}));
  const args = new Map<string, Json>(Object.entries(isRecord(before) ? before : {}));
  note('Enter keeps a value.', 'dim');
  for (const name of new Set([...args.keys(), ...properties.keys()])) {
    const [old, property] = [args.get(name), properties.get(name)];
    const type = isRecord(property) ? property.type : undefined;
    const isText = type === undefined ? typeof old === 'string' : [type].flat().includes('string');
    const shown = clip(typeof old === 'string' ? old : (JSON.stringify(old) ?? ''), MAX_SHOWN_CHARS);
    const typed = (await prompt(visible(`  ${name} [${shown}]: `)))?.trim();
    if (typed) args.set(name, isText ? typed : parseJson(typed, `The value of ${name}`));
  }
  return Object.fromEntries(args);
}
