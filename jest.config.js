export default {
  roots: ['<rootDir>/test'],
  testMatch: ['**/*.test.ts'],
  extensionsToTreatAsEsm: ['.ts'],
  transform: { '\\.ts$': ['@swc/jest', { jsc: { parser: { syntax: 'typescript' }, target: 'es2024' } }] },
  // Only a hung test should reach this: the tests share a few cores with real servers and child processes.
  testTimeout: 120_000,
  maxWorkers: 2,
};
