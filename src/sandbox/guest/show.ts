/** A value as one piece of text, for logs and errors: JSON where that says enough. */
export function show(value: unknown): string {
  const shown = standIn(value);
  if (typeof shown !== 'object') return String(shown as string);
  const parents: { item: unknown; holder: unknown }[] = [];
  return JSON.stringify(value, function (this: Record<string, unknown>, key, item: unknown) {
    if (item === null && this[key] instanceof Date) return 'Invalid Date';
    if (typeof item !== 'object') return standIn(item);
    parents.length = parents.findLastIndex(({ holder }) => holder === this) + 1;
    if (parents.some((parent) => parent.item === item)) return '[Circular]';
    const holder = standIn(item);
    parents.push({ item, holder });
    return holder;
  });
}

function standIn(item: unknown): unknown {
  if (typeof item === 'function') return `[Function ${item.name}]`;
  if (typeof item === 'number' && !Number.isFinite(item)) return String(item);
  if (typeof item === 'bigint' || item instanceof Error || item instanceof RegExp) return String(item);
  if (item instanceof Promise) return '[Promise: is an await missing?]';
  if (item instanceof Uint8Array) return `[${item.length} bytes]`;
  return item instanceof Map || item instanceof Set ? [...item] : item;
}
