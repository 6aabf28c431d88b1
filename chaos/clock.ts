/** Milliseconds on the machine's monotonic clock, which the workers, the service and the approver share. */
export function now(): number {
  return Number(process.hrtime.bigint()) / 1e6;
}
