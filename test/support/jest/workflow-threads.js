/**
 * A stopped worker leaves its workflow thread to the next. To start one and load the bundle into it takes longer than
 * most tests do. A thread serves one worker at a time, and a worker that stops has evicted all its workflows.
 *
 * The SDK has no option for this, so two of `Worker`'s protected methods are wrapped. The command line's workers, in
 * processes of their own, start and end their threads as usual.
 */
import { Worker } from '@temporalio/worker';

const create = Worker.create.bind(Worker);
const getOrCreateBundle = Worker.getOrCreateBundle.bind(Worker);
const createWorkflowCreator = Worker.createWorkflowCreator.bind(Worker);
const bundles = new Map();
const idle = new Map();

// Each poll is opened at the start and cancelled at the end, and a test has little work for more than two.
Worker.create = (options) =>
  create({ maxConcurrentWorkflowTaskPolls: 2, maxConcurrentActivityTaskPolls: 2, ...options });

Worker.getOrCreateBundle = (options, logger) => {
  const path = options.workflowBundle?.codePath;
  if (path === undefined) return getOrCreateBundle(options, logger);
  if (!bundles.has(path)) bundles.set(path, getOrCreateBundle(options, logger));
  return bundles.get(path);
};

Worker.createWorkflowCreator = async (bundle, options, logger) => {
  if (options.debugMode) return createWorkflowCreator(bundle, options, logger);
  const key = JSON.stringify([bundle.filename, ...options.activities.keys()]);
  if (!idle.has(key)) idle.set(key, []);
  // A limit on time costs a watchdog thread for each call into a workflow, and a busy machine could trip it.
  const unwatched = { ...options, isolateExecutionTimeoutMs: undefined };
  const creator = idle.get(key).pop() ?? (await createWorkflowCreator(bundle, unwatched, logger));
  const [client] = creator.workerThreadClients;
  client.workerThread.ref();
  return {
    createWorkflow: (workflow) => creator.createWorkflow(workflow),
    async destroy() {
      if (client.workerExited || client.getActiveWorkflowCount() > 0) return creator.destroy();
      client.workerThread.unref();
      idle.get(key).push(creator);
    },
  };
};
