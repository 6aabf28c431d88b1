/** Commands that are printed for a person to paste. */

export function shellQuote(word: string): string {
  return /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", String.raw`'\''`)}'`;
}

/** How this process was called, so that a printed command works where this one did. */
function programName(): string {
  const { env } = process;
  if (env.npm_package_name === 'toolwright' && env.npm_lifecycle_event === 'start') return 'npm start --';
  return env.npm_command === 'exec' ? 'npx toolwright' : 'toolwright';
}

/** Options by name. `true` is a switch, a list repeats its option, and those with no value are left out. */
export type Flags = Record<string, string | string[] | boolean | undefined>;

export function commandLine(command: string, operands: string[], options: Flags): string {
  const flags = Object.entries(options).flatMap(([name, value]) =>
    value === true
      ? [`--${name}`]
      : [value === false ? [] : (value ?? [])].flat().flatMap((each) => [`--${name}`, each]),
  );
  const dashed = operands.some((operand) => operand.startsWith('-'));
  const words = dashed ? [...flags, '--', ...operands] : [...operands, ...flags];
  return [programName(), command, ...words.map(shellQuote)].join(' ');
}
