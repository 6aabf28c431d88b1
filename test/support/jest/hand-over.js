/** All that jest's sandbox sees of a test file: a line that hands it over to environment.js. */
export default {
  process: () => ({ code: `import * as globals from '@jest/globals'; await loadTestFile(globals);` }),
};
