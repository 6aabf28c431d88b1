import { existsSync } from 'node:fs';
import { delimiter, dirname, isAbsolute, join, normalize } from 'node:path';

/** The descriptor on which bubblewrap tells the id of the process inside. */
export const INFO_FD = 4;

/** What Linux distributions' builds of Node keep outside the binary. */
const NODE_DATA = ['/usr/share/nodejs', '/usr/share/icu'];

export function findBubblewrap(): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter).filter((folder) => isAbsolute(folder));
  return folders.map((folder) => join(folder, 'bwrap')).find((path) => existsSync(path));
}

/** No network, no other process, no capability, and no file but Node, its libraries and the addon, all read-only. */
export function bubblewrapArguments(addon: string): string[] {
  const libraries = sharedLibraries();
  return [
    ['--unshare-all', '--cap-drop', 'ALL', '--die-with-parent', '--as-pid-1', '--info-fd', String(INFO_FD)],
    // The loader's usual ways to find them need /proc and /etc.
    ['--setenv', 'LD_LIBRARY_PATH', [...new Set(libraries.map((path) => dirname(path)))].join(':')],
    [process.execPath, addon, ...libraries].flatMap((path) => ['--ro-bind', path, path]),
    NODE_DATA.flatMap((path) => ['--ro-bind-try', path, path]),
    ['--remount-ro', '/', '--chdir', '/'],
  ].flat();
}

/** The child is the same Node as this process, so it needs no library that this one has not loaded. */
function sharedLibraries(): string[] {
  const report = process.report as typeof process.report & { excludeNetwork: boolean };
  const { excludeNetwork } = report;
  // Otherwise the report looks up the name of every open socket's peer.
  report.excludeNetwork = true;
  const { sharedObjects } = report.getReport() as { sharedObjects: string[] };
  report.excludeNetwork = excludeNetwork;
  const libraries = sharedObjects.filter((path) => isAbsolute(path) && !path.endsWith('.node') && existsSync(path));
  return [...new Set(libraries.map((path) => normalize(path)))];
}
