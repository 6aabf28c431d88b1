/** What a seed decides: a program, how its reads change, and how its approver answers. */
import { createHash } from 'node:crypto';

export function diceOf(...seed) {
  let drawn = 0;
  const random = () => createHash('sha256').update(`${seed.join()}:${drawn++}`).digest().readUInt32BE() / 2 ** 32;
  const below = (limit) => Math.floor(random() * limit);
  return { below, chance: (odds) => random() < odds, pick: (items) => items[below(items.length)] };
}

const MOST_WRITES = 7;
const MOST_DEPTH = 2;

/**
 * A `steady` program gives its plan no cause to change: its reads stay the same, it passes results on as they are, and
 * the service refuses nothing. Each write has a `tag` that names its call, and `xN` ends one that N calls share.
 */
export function caseOf(seed) {
  const { below, chance, pick } = diceOf(seed);
  const isSteady = seed % 3 === 0;
  // A strike stands only where the program carries on past it.
  const fallback = seed % 3 === 1 ? `.catch(() => ({ id: 'none', total: 1 }))` : '';
  const ifUnsteady = (...choices) => (isSteady ? [] : choices);
  let names = 0;
  let writes = 0;

  function read() {
    const moves = pick(['never', ...ifUnsteady('never', 'with answers', 'with writes', 'with writes', 'always')]);
    return `(await tools.look({ item: ${below(3)}, moves: '${moves}' })).price`;
  }

  function fieldsFrom({ name, tool }) {
    if (tool === 'note') return [`whole: ${name}`, ...ifUnsteady(`id: ${name}.id`)];
    const changed = [`id: 'for ' + ${name}.id`, `total: ${name}.total + 1`, `large: ${name}.total > 50`];
    const unchanged = [`id: ${name}.id`, `total: ${name}.total`, `whole: ${name}`, `ids: ['first', ${name}.id]`];
    return [...unchanged, ...ifUnsteady(...changed)];
  }

  function argsIn(scope, shared = '') {
    const totals = scope.results.filter(({ tool }) => tool !== 'note').map(({ name }) => `${name}.total`);
    const amount = pick([1 + below(60), 1000 + below(9), read(), read(), ...scope.numbers, ...totals.slice(-1)]);
    const fields = [`tag: \`${[`w${names++}`, ...scope.loops.map((i) => `\${${i}}`)].join('.')}${shared}\``];
    fields.push(`amount: ${amount}`);
    if (scope.results.length > 0 && chance(0.6)) fields.push(pick(fieldsFrom(pick(scope.results))));
    // Branches that run at once reach the clock and the random numbers in the order in which their calls end.
    if (chance(0.35) && !(isSteady && scope.isRacing)) {
      fields.push(pick(['at: Date.now()', 'at: new Date().toISOString()', 'luck: Math.random()']));
    }
    if (!isSteady && chance(0.08)) fields.push('refuse: true');
    return `{ ${fields.join(', ')} }`;
  }

  const anyTool = () => pick(['pay', 'pay', 'book', 'book', 'note', 'wire']);
  const inner = (scope, changes = {}) => ({ ...scope, depth: scope.depth + 1, ...changes });

  const simple = {
    write: (scope) => {
      const [name, tool] = [`r${names++}`, anyTool()];
      const code = `const ${name} = await make('${tool}', ${argsIn(scope)})${fallback};`;
      scope.results = [...scope.results, { name, tool }];
      writes += scope.times;
      return [code];
    },
    caught: (scope) => {
      writes += scope.times;
      return [`await make('${anyTool()}', ${argsIn(scope)}).catch(() => {});`];
    },
    identical: (scope) => {
      const [args, name, tool] = [`a${names++}`, `r${names++}`, anyTool()];
      const call = `make('${tool}', ${args})${fallback}`;
      const both = pick([`await Promise.all([${call}, ${call}])`, `[await ${call}, await ${call}]`]);
      const code = [`const ${args} = ${argsIn(scope, 'x2')};`, `const ${name} = (${both})[${below(2)}];`];
      scope.results = [...scope.results, { name, tool }];
      writes += 2 * scope.times;
      return code;
    },
    read: (scope) => {
      const name = `n${names++}`;
      scope.numbers = [...scope.numbers, name];
      return [`const ${name} = ${read()};`];
    },
    sleep: (scope) => (isSteady && scope.isRacing ? [] : [`await sleep(${1 + below(30)});`]),
  };

  const compound = {
    loop: (scope) => {
      const i = `i${names++}`;
      const body = block(inner(scope, { loops: [...scope.loops, i], times: scope.times * 2 }));
      return [`for (let ${i} = 0, end = ${pick(['2', `1 + ${read()} % 2`])}; ${i} < end; ${i}++) {`, ...body, '}'];
    },
    branch: (scope) => {
      const onResults = scope.results.flatMap(({ name }) => [`${name}.total > 50`, `${name}.id === 'preview'`]);
      const condition = pick([`${read()} % 2`, 'Math.random() < 0.5', ...ifUnsteady(...onResults)]);
      const test = isSteady && scope.isRacing ? `${read()} % 2` : condition;
      return [`if (${test}) {`, ...block(inner(scope)), '} else {', ...block(inner(scope)), '}'];
    },
    attempt: (scope) => ['try {', ...block(inner(scope)), '} catch {', ...block(inner(scope), 1), '}'],
    together: (scope) => {
      const branch = () => ['(async () => {', ...block(inner(scope, { isRacing: true })), '})(),'];
      return [`await Promise.${pick(['all', 'allSettled'])}([`, ...branch(), ...branch(), ']);'];
    },
  };

  function block(scope, length = 1 + below(2)) {
    const { write, caught, identical } = simple;
    const kinds = [write, write, write, caught, caught, identical, simple.read, simple.sleep];
    if (scope.depth < MOST_DEPTH) kinds.push(...Object.values(compound), compound.attempt);
    const lines = [];
    for (let made = 0; made < length && writes < MOST_WRITES; made++) lines.push(...pick(kinds)(scope));
    return lines.map((line) => (scope.depth > 0 ? `  ${line}` : line));
  }

  const top = { depth: 0, times: 1, loops: [], numbers: [], results: [] };
  const body = [...pick([simple.write, simple.caught])(top), ...block(top, 2 + below(4))];
  const code = [
    'const told = [];',
    'const make = async (tool, args) => { const result = await tools[tool](args); told.push({ args, result }); return result; };',
    ...body,
    'return told;',
  ].join('\n');
  return { seed, code, isSteady };
}

/** After so many questions it says a plain yes, so that the run can end. */
const MOST_CHANGED = 3;

export function answerTo({ lines }, { seed, isSteady }, asked) {
  const { below, chance, pick } = diceOf(seed, asked);
  if (isSteady || asked >= MOST_CHANGED || chance(0.2)) return { approved: true };
  if (chance(0.12)) return { approved: false };
  const [strike, edits] = [[], {}];
  for (const { line, args, unknown } of lines) {
    if (chance(0.2)) strike.push(line);
    else if (chance(0.25)) edits[line] = edited(args, unknown && chance(0.3) && pick(unknown).path[0], 61 + below(30));
  }
  return { approved: true, strike, edits };
}

/** Another amount. `dropped` is an argument that was to come from an earlier write. */
function edited(args, dropped, amount) {
  return { ...Object.fromEntries(Object.entries(args).filter(([name]) => name !== dropped)), amount };
}
