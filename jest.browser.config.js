import base from './jest.config.js';

export default { ...base, testMatch: ['**/*.browser.ts'] };
