/** `npm run chaos`: many runs with writes, while workers and servers are killed. See docs/chaos.md. */
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError } from 'commander';
import { createClient } from 'toolwright';
import { startServer } from '../src/local/server.ts';
import { startPostgres } from '../test/support/postgres.ts';
import { Approver } from './approver.ts';
import { audit, type Evidence } from './audit.ts';
import { Fleet } from './fleet.ts';
import { planOf, type Size } from './plan.ts';
import { Service } from './service.ts';
import { storm, type World } from './storm.ts';

const FULL: Size = { runs: 200, kills: 50, temporalRestarts: 3, postgresRestarts: 2 };
const SHORT: Size = { runs: 24, kills: 6, temporalRestarts: 1, postgresRestarts: 1 };
const MAX_LISTED = 10;

function whole(text: string): number {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a whole number from 1.');
}

const options = new Command('npm run chaos --')
  .option('--seed <n>', 'decides the runs, the answers and the faults', whole, 1)
  .option('--short', `${SHORT.runs} runs and ${SHORT.kills} kills, not ${FULL.runs} and ${FULL.kills}`)
  .option('--postgres', 'keep the store on Postgres, and crash that too')
  .option('--workers <n>', 'how many at once (default: 2, or 3 on Postgres)', whole)
  .parse()
  .opts<{ seed: number; short?: boolean; postgres?: boolean; workers?: number }>();
const { seed, workers = options.postgres ? 3 : 2 } = options;
const size = { ...(options.short ? SHORT : FULL), ...(!options.postgres && { postgresRestarts: 0 }) };
const plan = planOf(seed, size);
const folder = mkdtempSync(join(tmpdir(), 'chaos-'));
const began = Date.now();
const seconds = (): number => Math.round((Date.now() - began) / 1000);
const restarts = { temporal: 0, postgres: 0 };
const over = new AbortController();
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => over.abort());

const service = new Service(plan.writes);
const file = join(folder, 'temporal.db');
let temporal = await startServer({ file });
const postgres = options.postgres ? await startPostgres() : undefined;
// Spelt out in full, so that no setting of the machine's can point this at a real deployment.
const databaseUrl = postgres?.url ?? `sqlite:${join(folder, 'store.db')}`;
const { address } = temporal;
for (const name of Object.keys(process.env)) {
  if (/^(TOOLWRIGHT_|OTEL_|TEMPORAL_(?!CLI_PATH))/.test(name)) delete process.env[name];
}
const client = await createClient({ address, databaseUrl, config: { models: [] } });
const fleet = new Fleet(workers, folder, {
  ...process.env,
  TEMPORAL_ADDRESS: address,
  TOOLWRIGHT_DATABASE_URL: databaseUrl,
  CHAOS_SERVICE: await service.listen(),
});
const approver = new Approver(client, plan.writes, service);
void approver.work(over.signal);

const crash: World['crash'] = {
  async temporal() {
    await temporal.stop();
    restarts.temporal++;
    return async () => void (temporal = await startServer({ file, port: Number(address.split(':')[1]) }));
  },
  async postgres() {
    await postgres!.crash();
    restarts.postgres++;
    return postgres!.start;
  },
};
const log = (line: string): void => console.error(`${String(seconds()).padStart(4)} s  ${line}`);
const results = await storm(plan, { client, fleet, service, crash, log }, over.signal).finally(async () => {
  over.abort();
  await fleet.stop();
  service.close();
  await Promise.all([temporal.stop(), postgres?.stop()]);
});

const answers = [...approver.answers.values()];
const evidence: Evidence = { ...plan, results, answers, received: service.received, disowned: service.disowned };
const findings = { ...audit(evidence), workerCrashes: fleet.crashes };
const said = (what: string): number => answers.filter((answer) => answer.said === what).length;
const figures = {
  seed,
  store: postgres ? 'postgres' : 'sqlite',
  workers,
  seconds: seconds(),
  runs: results.size,
  kills: fleet.kills,
  temporalRestarts: restarts.temporal,
  postgresRestarts: restarts.postgres,
  writeRequests: service.received.length,
  writesMade: service.received.filter(({ made }) => made).length,
  approved: said('yes'),
  denied: said('no'),
  unknownOutcomes: { happened: said('happened'), notHappened: said('not-happened'), reconciled: service.lookedUp.size },
  ...Object.fromEntries(Object.entries(findings).map(([name, found]) => [name, found.length])),
};
console.log(JSON.stringify(figures, null, 2));

const problems = Object.values(findings).flatMap((found) => found.slice(0, MAX_LISTED));
if (fleet.kills < size.kills) problems.push(`Only ${fleet.kills} of ${size.kills} kills were made.`);
if (problems.length === 0) {
  rmSync(folder, { recursive: true, force: true });
} else {
  const record = { findings, runs: plan.runs, results: [...results.values()], answers, received: service.received };
  writeFileSync(join(folder, 'evidence.json'), JSON.stringify(record, null, 2));
  console.error(`${problems.join('\n')}\nFailed. The evidence and the workers' log are in ${folder}.`);
}
// Calls to the servers that are gone would otherwise be retried for a while.
process.exit(problems.length === 0 ? 0 : 1);
