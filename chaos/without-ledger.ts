/** Shows that chaos can fail: runs it on a temporary copy of the build in which a claim consults no ledger. */
process.argv.push('--plant', 'no-ledger');
await import('./main.ts');
