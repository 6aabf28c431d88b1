export default async function globalTeardown() {
  if (globalThis.temporalServer === undefined) return;
  await globalThis.temporalServer.stop();
  delete process.env.TEST_TEMPORAL_ADDRESS;
}
