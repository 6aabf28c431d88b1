/**
 * The prompts are a security boundary. They are made from the bounded spec, the declarations of the granted tools and
 * the shape of the sample, and from nothing else: never the conversation, a file's contents or a tool's result.
 */
import { isRecord } from '../domain/json.ts';
import type { Example, ToolBody } from '../domain/made-tool.ts';
import type { ModelRequest } from '../domain/model.ts';
import { shapeOf } from '../domain/shape.ts';
import { declare } from '../tools/declarations.ts';
import type { Template } from '../tools/templates.ts';
import type { Tool } from '../tools/tool.ts';
import { templatesOf } from './build.ts';
import { differenceOf } from './compare.ts';
import { isForeign, isForeignSample } from './owners.ts';
import type { Spec } from './request.ts';
import type { Work, Workshop } from './workshop.ts';

const MAX_EXAMPLES_SHOWN = 8;
const MAX_EXAMPLE_CHARS = 600;

/**
 * An example that is long, or is the sample over again, is most likely real data. It is tested but not shown, and
 * nor is another caller's.
 */
export function isWithheld(example: Example, work: Pick<Work, 'sample' | 'foreign'>): boolean {
  const isSample = work.sample !== undefined && !differenceOf(work.sample.input, example.input);
  return isSample || isForeign(example, work) || JSON.stringify(example).length > MAX_EXAMPLE_CHARS;
}

export function describeSpec(work: Pick<Work, 'spec' | 'inherited' | 'sample' | 'foreign'>, tools: Tool[]): string {
  const { spec, inherited, sample } = work;
  const { name, description, input, output } = spec;
  const known = JSON.stringify([description, input, output]);
  const examples = [...spec.examples, ...inherited].slice(0, MAX_EXAMPLES_SHOWN).map((example) => {
    if (!isWithheld(example, work)) return JSON.stringify(example);
    return `(real data) input: ${shapeOf(example.input, known)}, output: ${shapeOf(example.output, known)}`;
  });
  return paragraphs(
    `Tool: ${name}\nDescription: ${description}`,
    input && `Input schema: ${JSON.stringify(input)}`,
    output && `Output schema: ${JSON.stringify(output)}`,
    examples.length > 0 && `Examples:\n${examples.join('\n')}`,
    sample && !isForeignSample(sample) && `It will be tried on a real input of type ${shapeOf(sample.input, known)}.`,
    tools.length > 0 ? `It may call these tools and no others:\n${fenced('ts', declare(tools))}` : 'It calls no tools.',
  );
}

export function authorInstructions({ options, sandbox }: Workshop, spec: Spec): string {
  const templates = [...templatesOf(options).values()].filter((template) => mayServe(template, spec));
  const shortcuts = [
    spec.uses.length > (options.newCode === true ? 1 : 0) &&
      'If it only passes results from one of its tools to the next, answer with just the steps. ' +
        '"$input.x" and "$<id>.x" stand for values, and a step with "forEach": "$<id>.list" runs for each "$item":\n' +
        fenced('json', STEPS),
    templates.length > 0 &&
      `If one of these templates does exactly what is asked, answer with just\n${fenced('json', TEMPLATE)}\n` +
        templates
          .map((each) => `- ${each.name}: ${each.description} Params: ${JSON.stringify(each.params.json)}`)
          .join('\n'),
  ].filter((text) => text !== false);
  const code = paragraphs(
    `${shortcuts.length > 0 ? 'Otherwise answer' : 'Answer'} with the whole module in one block:\n${fenced('js', MODULE)}`,
    'It runs in a sandbox: standard JavaScript, with no Node.js, require, fetch, eval or file system. It reaches the ' +
      'world only by `await tools.name(args)`. It returns plain data, and throws an Error on input that it cannot ' +
      'handle. Solve the general problem: it will be tested on cases that you have not seen.',
    `It may import only:\n${sandbox.libraries.map(({ name, usage }) => `- ${name}: ${usage}`).join('\n')}`,
    !spec.input && `No input schema is given, so put one before the code:\n${fenced('json', INPUT)}`,
  );
  return paragraphs(
    'You write one small, reusable tool from its spec.',
    ...shortcuts,
    options.newCode === true ? code : 'New code is not allowed here. If nothing above serves, say so in a sentence.',
  );
}

const STEPS =
  '{"steps":[{"id":"ticket","tool":"get_ticket","args":{"id":"$input.id"}},' +
  '{"id":"owner","tool":"get_user","args":{"id":"$ticket.ownerId"}}],"result":{"email":"$owner.email"}}';
const TEMPLATE = '{"template":"<name>","params":{}}';
const INPUT = '{"input":{"type":"object","properties":{"<name>":{"type":"string"}},"required":["<name>"]}}';
const MODULE = 'export default async function (input) {\n  // …\n  return result;\n}';

/** Leaves out what plainly cannot fit, which keeps the prompt short and a small model on track. */
function mayServe({ fixed }: Template, { uses, input }: Spec): boolean {
  const named = isRecord(input?.properties) ? Object.keys(input.properties) : [];
  const takes = fixed.input?.properties;
  const takesAll = !isRecord(takes) || named.every((name) => name in takes);
  return takesAll && (fixed.uses ?? []).every((name) => uses.includes(name));
}

/** Opens a repair with the version that failed. */
export function describeBody(body: ToolBody): string {
  return 'code' in body ? fenced('js', body.code) : fenced('json', JSON.stringify(body));
}

export function askForRepair(problems: string[]): string {
  return `That does not work yet:\n${problems.map((each) => `- ${each}`).join('\n')}\n\nFix the cause, and send it again in full.`;
}

export function askAboutDispute(shown: string | undefined, failed: number): string {
  return paragraphs(
    `It disagrees with ${failed} of the cases that someone else wrote from the spec alone.`,
    shown,
    'A case can be wrong. Read the spec again. If your answer is wrong, fix the cause and send it again in full. ' +
      'If it is right, send it again unchanged, and a person will decide.',
  );
}

/** The writer of blind cases gets the spec, and never a draft. */
export function casesRequest(work: Work, tools: Tool[], amount: number): ModelRequest {
  const system = paragraphs(
    `You write ${amount} test cases for a tool from its spec. You will not see its code.`,
    'Use small, made-up inputs that differ from the examples: ordinary ones first, then edge cases. Work out each ' +
      'output exactly. Leave out a case whose output the spec leaves open, or for which the tool should fail.',
    tools.length > 0 &&
      'Nothing is really called. Give each case "mocks": [{"tool":"<name>","args":{},"result":…}] for the calls ' +
        'that it needs. A binary file cannot be mocked: if the tool reads one, give no cases.',
    'Answer with JSON only: {"cases":[{"input":{},"output":…}]}',
  );
  const { input = { type: 'object' }, output = {} } = work.spec;
  const mocks = tools.length > 0 && { mocks: { type: 'array', items: { type: 'object' } } };
  const item = { type: 'object', properties: { input, output, ...mocks }, required: ['input', 'output'] };
  const responseSchema = { type: 'object', properties: { cases: { type: 'array', items: item } }, required: ['cases'] };
  return {
    purpose: 'cases',
    system,
    messages: [{ role: 'user', text: describeSpec(work, tools) }],
    // A reference would point at nothing, once its schema sits inside another.
    ...(!JSON.stringify(item).includes('"$ref"') && { responseSchema }),
  };
}

function fenced(language: string, text: string): string {
  return `\`\`\`${language}\n${text}\n\`\`\``;
}

export function paragraphs(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join('\n\n');
}
