/** The lifecycle of a made tool, up to its first use. */
import type { Consulted, ModelAttempt } from '../domain/agent.ts';
import { refusal } from '../domain/approval.ts';
import type { Gap, Made, OpenGap, Passed, Stage, Stale, Tested } from '../domain/authoring.ts';
import { failed, type Failed, type Outcome } from '../domain/call.ts';
import type { Failure } from '../domain/errors.ts';
import type { Payload } from '../domain/json.ts';
import type { ToolOrigin } from '../domain/made-tool.ts';
import { activities, records } from './activities.ts';
import { ask } from './approval.ts';
import { Withdrawn, type Frame } from './frame.ts';
import { askModel } from './model.ts';

const MAX_BUSY_WAIT_MS = 30_000;
/** How often it starts over because someone else registered a version first. */
const MAX_PASSES = 3;

/** Never throws `Withdrawn`: a withdrawn creation fails with the code `cancelled`. */
export async function makeTool(frame: Frame, request: Payload, origin: ToolOrigin['by']): Promise<Outcome> {
  for (let pass = 1; pass <= MAX_PASSES; pass++) {
    const result = await frame.nest(`pass:${pass}`, (inner) => makeOnce(inner, request, origin, pass));
    if (result.status === 'failed') return result;
    if (result.status === 'stale') continue;
    frame.run.state.made[result.name] = result.version;
    return { status: 'done', value: result.value };
  }
  return failed('conflict', 'Other runs kept replacing this tool while it was being made. Try again.');
}

async function makeOnce(
  frame: Frame,
  request: Payload,
  origin: ToolOrigin['by'],
  pass: number,
): Promise<Made | Failed | Stale> {
  const { run } = frame;
  const gap = await frame.nest('gap', (inner) => recognize(inner, request, origin, pass)).catch(cancelled);
  if (gap.status !== 'open') return gap;

  const result = await fill(frame, gap, pass).catch(cancelled);
  if (result.status === 'failed') {
    await frame.step('abandon', () => records(run, `${gap.name} was not made`).abandonTool(run.ref, gap.name), {
      always: true,
    });
  }
  return result;
}

async function fill(frame: Frame, gap: OpenGap, pass: number): Promise<Made | Failed | Stale> {
  const { run, path } = frame;
  const draft = await draftUntilItPasses(frame, gap, pass);
  if ('error' in draft) return draft;

  const settlement = draft.review && (await ask(frame, draft.review));
  if (settlement && settlement.status !== 'approved') {
    const error = refusal(`the new tool ${gap.name}`, settlement, 'it was not registered');
    return failed(error.code, error.message[0]!.toUpperCase() + error.message.slice(1));
  }
  const stage = { path, round: `${pass}`, work: draft.work };
  const approval = settlement && { by: settlement.by, note: settlement.note };
  return frame.step('register', () => activities(run, `Register ${gap.name}`).registerTool(run.ref, stage, approval));
}

/** Waits while another run is making the same tool, which this one can then reuse. */
async function recognize(
  frame: Frame,
  request: Payload,
  by: ToolOrigin['by'],
  pass: number,
): Promise<Exclude<Gap, { status: 'busy' }>> {
  const { run, path } = frame;
  const progress = frame.local('progress', () => ({ waits: 0 }));
  for (;;) {
    const gap = await frame.step('look', () =>
      activities(run, 'Recognize the gap').recognizeGap(run.ref, { path, round: `${pass}`, work: request }, by),
    );
    if (gap.status !== 'busy') return gap;
    await frame.sleep('wait', Math.min(200 * 1.5 ** progress.waits, MAX_BUSY_WAIT_MS), {
      summary: `Another run is making ${gap.name}`,
    });
    progress.waits++;
    frame.forget('look');
    frame.forget('wait');
  }
}

/** Gives the draft with the fewest disputes, since a repair can also make things worse. */
async function draftUntilItPasses(frame: Frame, gap: OpenGap, pass: number): Promise<Passed | Failed> {
  let work: Payload | undefined = gap.work;
  let best: Passed | undefined;
  let failure: Failed | undefined;
  for (let number = 1; work && number <= gap.maxDrafts; number++) {
    const stage: Stage = { path: frame.path, round: `${pass}.${number}`, work };
    const tried = await frame.nest(`draft:${number}`, (inner) => tryDraft(inner, gap, stage, number));
    if ('error' in tried) failure = { status: 'failed', error: latest(failure?.error, tried.error) };
    else if (!best || tried.passed.disputes <= best.disputes) best = tried.passed;
    work = tried.repair;
  }
  return best ?? failure!;
}

/** A model's outage must not hide what was wrong with the draft that it was to repair. */
function latest(before: Failure | undefined, error: Failure): Failure {
  return before && error.code === 'model_failed'
    ? { ...error, message: `${before.message} It was not repaired. ${error.message}` }
    : error;
}

async function tryDraft(frame: Frame, gap: OpenGap, first: Stage, number: number): Promise<Tested> {
  const { run } = frame;
  const subject = gap.drafted ? gap.name : `${gap.name}, draft ${number}`;
  let stage = first;
  const consult = (verb: string, activity: 'generateTool' | 'writeBlindCases') => {
    return (attempt: ModelAttempt, via: string): Promise<Consulted<Payload>> =>
      activities(run, `${verb}, with ${via}`)[activity](run.ref, stage, attempt);
  };

  if (!gap.drafted) {
    const written = await askModel(frame, 'generate', 'generate', consult(`Write ${subject}`, 'generateTool'));
    if (written.status === 'failed') return { error: written.error };
    stage = { ...stage, work: written.value };
  }

  const checked = await frame.step('check', () => activities(run, `Check ${subject}`).safetyCheck(run.ref, stage));
  if ('error' in checked) return checked;
  stage = { ...stage, work: checked.work };

  const cases = checked.wantsBlindCases
    ? await askModel(frame, 'cases', 'cases', consult(`Write blind cases for ${gap.name}`, 'writeBlindCases'))
    : undefined;
  if (cases?.status === 'done') stage = { ...stage, work: cases.value };
  const noCases = cases?.status === 'failed' ? cases.error.message : undefined;
  return frame.step('test', () => activities(run, `Test ${subject}`).sandboxTest(run.ref, stage, noCases));
}

function cancelled(error: unknown): Failed {
  if (error instanceof Withdrawn) return failed('cancelled', 'The run was cancelled before the tool was made.');
  throw error;
}
