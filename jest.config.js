const support = '<rootDir>/test/support/jest';

export default {
  roots: ['<rootDir>/test'],
  testMatch: ['**/*.test.ts'],
  extensionsToTreatAsEsm: ['.ts'],
  testEnvironment: `${support}/environment.js`,
  transform: {
    '(?<!testbed)\\.(test|system|browser|check)\\.ts$': `${support}/hand-over.js`,
    // The tests of the testbed stay in jest's sandbox, where users run it.
    '\\.ts$': ['@swc/jest', { jsc: { parser: { syntax: 'typescript' }, target: 'es2024' } }],
  },
  testSequencer: `${support}/sequencer.js`,
  modulePathIgnorePatterns: ['<rootDir>/.conda'],
  globalSetup: `${support}/global-setup.js`,
  globalTeardown: `${support}/global-teardown.js`,
  // Only a hung test should reach this: the tests share a few cores with real servers and child processes.
  testTimeout: 120_000,
  // More than two cores can run, since many tests wait for a timeout or for another process.
  maxWorkers: 5,
  // A process that has run many files needs more than the default half second to free its memory.
  workerGracefulExitTimeout: 10_000,
};
