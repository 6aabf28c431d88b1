import base from './jest.config.js';

export default { ...base, testMatch: ['**/*.system.ts'] };
