/** Holds the service's record against what the approver was shown and said. It uses none of the engine's code. */
import { isDeepStrictEqual } from 'node:util';

/** Each is a sentence. `questions` are as they were shown, each with its `answer` and the `status` that it ended in. */
export function violationsIn({ writes, questions }) {
  const found = [];
  for (const [tag, all] of Map.groupBy(writes, ({ args }) => args.tag)) {
    if (all.length > Number(/x(\d+)$/.exec(tag)?.[1] ?? 1)) found.push(`${tag} was sent ${all.length} times.`);
  }
  for (const [answered, under] of Map.groupBy(writes, (write) => write.answered)) {
    const [question, next] = [questions[answered - 1], questions[answered]];
    if (!question?.answer.approved || question.status !== 'approved') {
      found.push(`${under[0].args.tag} was sent with no approved plan.`);
    } else if (next && under.some(({ at }) => at > Date.parse(next.requestedAt))) {
      found.push(`A write was sent under plan ${answered}, after the next had voided it.`);
    } else if (!canAssign(under, approvedLines(question), new Map())) {
      found.push(`The writes under plan ${answered} are not each one of its approved lines.`);
    }
  }
  return found;
}

function approvedLines({ lines, answer: { strike = [], edits = {} } }) {
  return lines
    .filter(({ line }) => !strike.includes(line))
    .map((each) => ({ ...each, args: edits[each.line] ?? each.args }));
}

/** Whether each write, in order, can have a line of its own. Identical lines leave a choice, so this tries them all. */
function canAssign([write, ...rest], lines, taken) {
  if (!write) return true;
  return lines.some(
    (line) =>
      !taken.has(line.line) &&
      line.tool === write.tool &&
      isDeepStrictEqual(write.args, filledIn(line, taken)) &&
      canAssign(rest, lines, new Map(taken).set(line.line, write)),
  );
}

/** By the argument's name, the part of a result that a generated program passes on in it. */
const PARTS = {
  id: ({ id }) => id,
  ids: ({ id }) => id,
  total: ({ total }) => total,
  amount: ({ total }) => total,
  whole: (result) => result,
};

/** What a line must send, given the writes that have taken the earlier lines. */
function filledIn({ args, unknown }, taken) {
  const filled = structuredClone(args);
  for (const { path, line, ...place } of unknown ?? []) {
    const holder = path.slice(0, -1).reduce((value, key) => value?.[key], filled);
    if (holder?.[path.at(-1)] !== `known after line ${line}`) continue;
    const result = taken.get(line)?.result;
    if (!result) return undefined;
    holder[path.at(-1)] = 'rehearsed' in place ? place.rehearsed : PARTS[path[0]]?.(result);
  }
  return filled;
}
