export const KB = 1024;
export const MB = 1024 * KB;

/** What one program may use. Each is `limits.<name>` in the config; durations are in milliseconds here. */
export interface Limits {
  /** CPU time of the program's own code, in total. */
  cpu: number;
  /** Time spent computing and reading, in total. Sleeps, approvals and writes do not count. */
  wallTime: number;
  /** Heap and buffers of the isolate. */
  memoryMb: number;
  /** Tool calls and timers. */
  calls: number;
  /** How deep made tools may call made tools. */
  nesting: number;
  /** The program's own source, without libraries. */
  sourceKb: number;
  /** What it prints through `console`. */
  logKb: number;
  /** Any one value that crosses: a program's result, a call's arguments or a tool's result. */
  resultMb: number;
}

export const DEFAULT_LIMITS: Limits = {
  cpu: 30_000,
  wallTime: 3_600_000,
  memoryMb: 256,
  calls: 1_000_000,
  nesting: 5,
  sourceKb: 1024,
  logKb: 1024,
  resultMb: 128,
};
