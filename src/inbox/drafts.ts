import { useState } from 'preact/hooks';

/** What was typed or marked outlasts a look at another page, and a reload. Signing out clears it. */
export function useDraft<T>(key: string, empty: T): [T, (value: T) => void] {
  const name = `draft:${key}`;
  const [draft, setDraft] = useState(() => JSON.parse(sessionStorage.getItem(name) ?? JSON.stringify(empty)) as T);
  const change = (value: T): void => {
    setDraft(value);
    // First, so that storage that is full keeps no older draft in this one's place.
    sessionStorage.removeItem(name);
    const text = JSON.stringify(value);
    if (text !== JSON.stringify(empty)) sessionStorage.setItem(name, text);
  };
  return [draft, change];
}
