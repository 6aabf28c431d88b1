/** Preloaded into each worker. It tells the service when a step of an undo or a resume is done but not yet reported. */
import { Outputs } from '../dist/calls/output.js';
import { Resumes } from '../dist/recovery/resume.js';
import { Undos } from '../dist/recovery/undo.js';
import { tell } from './signs.ts';

// oxlint-disable typescript/unbound-method -- they are called with their `this` below
const { list, report } = Undos.prototype;
const { begin } = Resumes.prototype;
const { recorded } = Outputs.prototype;

Undos.prototype.list = function (run) {
  return list.call(this, run).finally(() => tell('listed', run.record.runId));
};
Undos.prototype.report = function (run, stopped) {
  return report.call(this, run, stopped).finally(() => tell('reported', run.record.runId));
};
Resumes.prototype.begin = function (run) {
  return begin.call(this, run).finally(() => tell('begun', run.record.runId));
};
Outputs.prototype.recorded = async function (row, ready) {
  const isReused = ready && row.status === 'done' && row.execution !== ready.run.execution;
  if (isReused) await tell('reused', ready.run.record.runId);
  return recorded.call(this, row, ready);
};
