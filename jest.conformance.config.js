import config from './jest.config.js';

export default { ...config, roots: ['<rootDir>'], testMatch: ['<rootDir>/conformance/*.check.ts'] };
