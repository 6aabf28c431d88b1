import type { VNode } from 'preact';
import { count } from '../domain/text.ts';
import type { Breaker } from '../store/breakers.ts';
import { post, useAttempt, useGet, type Me } from './api.ts';
import { Badge, Problem, Text, TimeLeft } from './parts.tsx';

export function Breakers({ me }: { me: Me }): VNode {
  const { value: breakers, refresh } = useGet<Breaker[]>('breakers');
  const [problem, attempt] = useAttempt(JSON.stringify(breakers?.map(({ name, scope }) => [name, scope])));
  const reset = (name: string, scope?: string): void =>
    attempt(post('breakers/reset', { name, scope }).finally(refresh));
  return (
    <main class="reading">
      <h1>Breakers</h1>
      <p class="quiet">
        {breakers?.length === 0
          ? 'No source is failing.'
          : 'Sources that have failed since their last success. Runs skip an open one until its cooldown ends.'}
      </p>
      <Problem message={problem} />
      {breakers?.map(({ name, scope, state, failures, openUntil, lastError }) => (
        <div key={JSON.stringify([name, scope])} class="value version">
          <h2>
            <Text>{name}</Text> <Badge>{state}</Badge>
          </h2>
          <p class="quiet">
            <Text>{`${count(failures, 'failure')} in a row, ${scope === undefined ? 'across all scopes' : `in scope ${scope}`}.`}</Text>
            {state === 'open' && openUntil && (
              <>
                {' '}
                Cooldown: <TimeLeft until={openUntil} />.
              </>
            )}
            {state === 'half-open' && ' The next call tries it again.'}
          </p>
          <Text>{lastError}</Text>
          {me.can.includes('start') && (
            <div class="actions start">
              <button onClick={() => reset(name, scope)}>Reset</button>
            </div>
          )}
        </div>
      ))}
    </main>
  );
}
