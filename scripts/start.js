// `npm start`: the command line, in the folder where npm was called. With no arguments, the demo.
process.chdir(process.env.INIT_CWD ?? '.');
if (process.argv.length === 2) process.argv.push('demo');
await import('../bin/toolwright.js');
