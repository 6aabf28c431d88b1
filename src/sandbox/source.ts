import { transform, type TransformFailure, type TransformOptions } from 'esbuild';
import type { Failure } from '../domain/errors.ts';
import { clip } from '../domain/text.ts';
import { nothingToRun } from './last-line.ts';
import { type Layout, layOut } from './layout.ts';
import { parseSource, roundedLiteralIn } from './parse.ts';
import { type Locate, locator, type PositionMap } from './positions.ts';

interface Translation {
  code: string;
  map: PositionMap;
  imports: Layout['imports'];
}

/**
 * Any form of program as a plain JavaScript module: its imports, and a default-exported async function that holds
 * the rest and reads the global `input`. `locate` maps a position in `code` back to the source.
 */
export async function toModule(source: string): Promise<{ code: string; locate: Locate } | { error: Failure }> {
  const translated = await translate(source, { format: 'esm' });
  return 'error' in translated ? translated : { code: translated.code, locate: locator(translated.map) };
}

/** esbuild only transforms here: it opens no file on a program's behalf. */
export async function translate(source: string, options: TransformOptions): Promise<Translation | { error: Failure }> {
  const parsed = parseSource(source);
  if ('error' in parsed) return parsed;
  const refused = roundedLiteralIn(parsed.text, parsed.file) ?? nothingToRun(parsed.file);
  if (refused) return { error: refused };
  const { text, lines, imports } = layOut(parsed.text, parsed.file);
  try {
    const { code, map } = await transform(text, {
      loader: 'ts',
      target: 'es2024',
      sourcemap: 'external',
      sourcesContent: false,
      legalComments: 'none',
      logLevel: 'silent',
      ...options,
    });
    return { code, map: { mappings: (JSON.parse(map) as PositionMap).mappings, lines }, imports };
  } catch (error) {
    const [problem] = (error as Partial<TransformFailure>).errors ?? [];
    if (!problem?.location) throw error;
    const { line, column, lineText } = problem.location;
    const failure: Failure = { code: 'program_error', message: `SyntaxError: ${clip(problem.text, 500)}` };
    // esbuild counts this column in bytes.
    const position = { line: lines[line - 1], column: Buffer.from(lineText).toString('utf8', 0, column).length + 1 };
    return { error: position.line ? { ...failure, ...position } : failure };
  }
}
