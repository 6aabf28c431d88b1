/** Web globals that an isolate lacks, by the file in `guest/web` that supplies them. Each loads on first use. */
export const WEB_GLOBALS: Record<string, string[]> = {
  base64: ['atob', 'btoa'],
  clone: ['structuredClone'],
  text: ['TextDecoder', 'TextEncoder'],
  url: ['URL', 'URLSearchParams'],
};

/**
 * The engine's globals that stay. The guest deletes every other, so what a later V8 adds is absent until it is listed.
 * Left out on purpose: `WebAssembly` and `SharedArrayBuffer` (memory that the limit does not count), `Atomics`
 * (blocks, and tells real time), `WeakRef` and `FinalizationRegistry` (show when garbage is collected).
 */
export const LANGUAGE_GLOBALS: readonly string[] = `
  globalThis undefined NaN Infinity Object Function Array Number Boolean String Symbol BigInt Date Promise RegExp
  Error AggregateError EvalError RangeError ReferenceError SuppressedError SyntaxError TypeError URIError
  JSON Math Intl Reflect Proxy Iterator Map Set WeakMap WeakSet DisposableStack AsyncDisposableStack
  ArrayBuffer DataView Int8Array Int16Array Int32Array Uint8Array Uint8ClampedArray Uint16Array Uint32Array
  BigInt64Array BigUint64Array Float16Array Float32Array Float64Array
  eval isFinite isNaN parseFloat parseInt escape unescape decodeURI decodeURIComponent encodeURI encodeURIComponent`
  .trim()
  .split(/\s+/);

/** Every global name that a program may use. It includes `eval` and `Function`, which reach nothing more. */
export const GUEST_GLOBALS: ReadonlySet<string> = new Set([
  ...LANGUAGE_GLOBALS,
  ...Object.values(WEB_GLOBALS).flat(),
  'input',
  'tools',
  'console',
  'sleep',
  'setTimeout',
  'clearTimeout',
  'setInterval',
  'clearInterval',
  'queueMicrotask',
  'performance',
]);
