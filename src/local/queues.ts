/** On the embedded server, the runs of each config file have a task queue of their own, named after the shared one. */

export function queueOfConfig(sharedQueue: string, label: string): string {
  return `${sharedQueue}/${label}`;
}
