import { useEffect, useRef, useState } from 'preact/hooks';
import type { Failure } from '../domain/errors.ts';

const POLL_MS = 2000;
/** Browsers slow a hidden tab further. It polls only to keep the count in its title true. */
const HIDDEN_POLL_MS = 15_000;
/** Longer than a decision waits for a worker, or for the deadline of a write. */
const TIMEOUT_MS = 75_000;

/** The token's name and permissions. */
export interface Me {
  name: string;
  can: string[];
}

let authorization = '';

export function setToken(token: string): void {
  authorization = `Bearer ${token}`;
}

/** Posts when there is a `body`. Throws an error whose message is for a person. */
export async function send(path: string, body?: object): Promise<Response> {
  const response = await fetch(`api/${path}`, {
    headers: { Authorization: authorization },
    signal: AbortSignal.timeout(TIMEOUT_MS),
    ...(body && { method: 'POST', body: JSON.stringify(body) }),
  }).catch(() => Promise.reject(new Error('The server cannot be reached.')));
  if (response.ok) return response;
  if (response.status === 401) throw new Error('The server no longer accepts this token. Sign out, then in again.');
  const refusal = (await response.json().catch(() => ({}))) as { error?: Failure };
  throw new Error(refusal.error?.message ?? `The server answered with status ${response.status}.`);
}

export async function get<T>(path: string): Promise<T> {
  return (await (await send(path)).json()) as T;
}

/** A template tag that encodes each value, for the API's paths and the inbox's own links. */
export function url(parts: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw(parts, ...values.map((value) => encodeURIComponent(String(value).toWellFormed())));
}

interface Live<T> {
  /** The latest that was loaded. It outlasts an error and a change of key, so nothing on screen is torn down. */
  value?: T;
  error?: string;
  refresh: () => void;
}

/** Loads now and when `key` changes, then again every few seconds until `isFinal`. */
export function useLive<T>(
  key: string,
  load: (earlier: T | undefined) => Promise<T>,
  isFinal: (value: T) => boolean = () => false,
): Live<T> {
  const [state, setState] = useState<Omit<Live<T>, 'refresh'>>({});
  const [round, setRound] = useState(0);
  const latest = useRef<T | undefined>(undefined);
  const refresh = (): void => setRound((earlier) => earlier + 1);

  useEffect(() => {
    let timer: number | undefined;
    let isCurrent = true;
    async function poll(): Promise<void> {
      const outcome = await load(latest.current).then(
        (value) => ({ value }),
        (error: Error) => ({ value: latest.current, error: error.message }),
      );
      if (!isCurrent) return;
      latest.current = outcome.value;
      setState(outcome);
      if ('error' in outcome || !isFinal(outcome.value)) {
        timer = window.setTimeout(() => void poll(), document.hidden ? HIDDEN_POLL_MS : POLL_MS);
      }
    }
    void poll();
    document.addEventListener('visibilitychange', refresh);
    return () => {
      isCurrent = false;
      clearTimeout(timer);
      document.removeEventListener('visibilitychange', refresh);
    };
  }, [key, round]);
  return { ...state, refresh };
}

export function useGet<T>(path: string): Live<T> {
  return useLive(path, () => get<T>(path));
}

/** The message of the last attempt if that failed, and the way to make one. */
export function useAttempt(): [problem: string | undefined, attempt: (work: Promise<unknown>) => void] {
  const [problem, setProblem] = useState<string>();
  const attempt = (work: Promise<unknown>): void =>
    void work.then(
      () => setProblem(undefined),
      (error: Error) => setProblem(error.message),
    );
  return [problem, attempt];
}
