import type { ResolvedConfig } from '../config/config.ts';
import { credentials, Secrets, type Setting } from '../domain/secrets.ts';

/** Every credential that a worker can know of. Users' code shares its environment, and quotes it in errors. */
export function workerSecrets({ http, mcpServers }: ResolvedConfig, databaseUrl: string | undefined): Secrets {
  const groups = [
    process.env,
    { databaseUrl },
    ...http.allow.flatMap(({ headers, query }) => [headers, query]),
    ...Object.values(mcpServers).flatMap(({ env, headers }) => [env, headers]),
  ];
  return new Secrets(credentials(groups.flatMap((group): Setting[] => Object.entries(group))));
}
