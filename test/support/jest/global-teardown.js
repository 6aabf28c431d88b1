export default function globalTeardown() {
  return globalThis.suiteResources.disposeAsync();
}
