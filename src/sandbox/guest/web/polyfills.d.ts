// These ship no types, and are only passed on to programs.
declare module 'core-js-pure/*' {
  const polyfill: unknown;
  export default polyfill;
}

declare module '@ungap/structured-clone' {
  const polyfill: unknown;
  export default polyfill;
}
