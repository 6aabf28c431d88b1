/** Where the person is, in the address's fragment, so that Back, a reload and a shared link all keep it. */
import { useEffect, useState } from 'preact/hooks';
import { url } from './api.ts';

/** `#/runs/ID?status=failed` has the place `['runs', 'ID']`. */
interface Address {
  place: string[];
  params: URLSearchParams;
}

const REPLACED = 'addressreplaced';
/** Browsers refuse or drop very rapid changes of the address, so this may be ahead of `location.hash`. */
let fragment = location.hash;
addEventListener('hashchange', () => (fragment = location.hash));

export function pathOf(href = fragment): string {
  return href.split('?')[0]!;
}

function current(): Address {
  const params = new URLSearchParams(fragment.slice(pathOf().length));
  try {
    return { place: pathOf().split('/').slice(1).map(decodeURIComponent), params };
  } catch {
    return { place: [], params };
  }
}

export function useAddress(): Address {
  const [, setSeen] = useState(fragment);
  useEffect(() => {
    const follow = (): void => setSeen(fragment);
    follow();
    for (const event of ['hashchange', REPLACED]) addEventListener(event, follow);
    return () => ['hashchange', REPLACED].forEach((event) => removeEventListener(event, follow));
  }, []);
  return current();
}

export function withParams(path: string, params: Iterable<[string, string]>): string {
  const query = new URLSearchParams([...params].filter(([, value]) => value !== '')).toString();
  return query === '' ? path : `${path}?${query}`;
}

/** This address with other parameters. An empty value takes its parameter out. */
export function linkWith(changes: Record<string, string>): string {
  return withParams(pathOf() || '#/questions', Object.entries({ ...Object.fromEntries(current().params), ...changes }));
}

/** Adds no step to the history. */
export function setParams(changes: Record<string, string>): void {
  fragment = linkWith(changes);
  dispatchEvent(new Event(REPLACED));
  history.replaceState(null, '', fragment);
}

const LIST_PARAMS = ['search', 'offset', 'status', 'kind', 'startedBy', 'scope', 'since', 'to', 'after'];

/** A link within the section, which leaves its list as it is. */
export function besideList(path: string): string {
  return withParams(
    path,
    [...current().params].filter(([name]) => LIST_PARAMS.includes(name)),
  );
}

/** A line of a run's code. `at` is the path of the program, or of a write that it made. */
export function linkToLine(runId: string, at: string, line: number): string {
  const path = url`#/runs/${runId}/code`;
  const href = current().place[0] === 'runs' ? besideList(path) : path;
  return href + (href.includes('?') ? '&' : '?') + url`at=${at}&line=${line}`;
}

/** A parameter that counts from 0. */
export function countIn(params: URLSearchParams, name: string): number {
  return Number(/^\d{1,9}$/.exec(params.get(name) ?? '')?.[0] ?? 0);
}
