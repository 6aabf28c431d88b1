import { originalPositionFor, TraceMap } from '@jridgewell/trace-mapping';

/** A place in a program's own source. Both count from 1. */
export interface Position {
  line: number;
  column: number;
}

/** The way from generated code back to the source: esbuild's mappings, then the lines of the layout. */
export interface PositionMap {
  mappings: string;
  lines: number[];
  /** As `soleCallLines` gives them. Older bundles lack them. */
  calls?: [tool: string, line: number][];
}

/** Takes a line from 1 and a column from 0, as the parser gives them. Code that we added has no position. */
export type Locate = (generated: { line: number; column: number }) => Position | undefined;

export function locator({ mappings, lines }: PositionMap): Locate {
  const map = new TraceMap({ version: 3, sources: ['program'], names: [], mappings });
  return (generated) => {
    if (generated.line < 1 || generated.column < 0) return undefined;
    const found = originalPositionFor(map, { line: generated.line, column: generated.column });
    const line = found.line === null ? undefined : lines[found.line - 1];
    return line ? { line, column: (found.column ?? 0) + 1 } : undefined;
  };
}
