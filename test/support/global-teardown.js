export default async function globalTeardown() {
  await globalThis.postgresServer?.stop();
  if (globalThis.temporalServer === undefined) return;
  await globalThis.temporalServer.stop();
  delete process.env.TEST_TEMPORAL_ADDRESS;
}
