import type { VNode } from 'preact';
import { count } from '../../domain/text.ts';
import type { Breaker } from '../../store/breakers.ts';
import { useGet } from './api.ts';
import { Badge, Text, TimeLeft } from './parts.tsx';

export function Breakers(): VNode {
  const breakers = useGet<Breaker[]>('breakers').value;
  return (
    <main class="reading">
      <h1>Breakers</h1>
      <p class="quiet">
        {breakers?.length === 0
          ? 'No source is failing.'
          : 'Sources that have failed since their last success. Runs skip an open one until its cooldown ends.'}
      </p>
      {breakers?.map(({ name, state, failures, openUntil, lastError }) => (
        <div key={name} class="value version">
          <h2>
            <Text>{name}</Text> <Badge>{state}</Badge>
          </h2>
          <p class="quiet">
            {count(failures, 'failure')} in a row.
            {state === 'open' && openUntil && (
              <>
                {' '}
                Cooldown: <TimeLeft until={openUntil} />.
              </>
            )}
            {state === 'half-open' && ' The next call tries it again.'}
          </p>
          <Text>{lastError}</Text>
        </div>
      ))}
    </main>
  );
}
