import { BIN } from '../support/cli.ts';

/** Runs a printed command as a person would: in a shell, in the project's folder. */
export function paste(project, line) {
  const script = `toolwright() { "$NODE" "$BIN" "$@"; }; ${line}`;
  return project.spawn('sh', ['-c', script], { env: { NODE: process.execPath, BIN } }).ended;
}
