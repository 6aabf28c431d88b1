import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { useAddress } from '../address.ts';
import type { Me } from '../api.ts';
import { Tabs } from '../parts.tsx';
import { Audit } from './audit.tsx';
import { Usage } from './usage.tsx';

export function TheRecord({ me, view }: { me: Me; view?: string }): VNode {
  const frame = useRef<HTMLElement>(null);
  const page = useAddress().params.get('after');
  useEffect(() => {
    frame.current!.scrollTo(0, 0);
  }, [view, page]);
  return (
    <main class="record" ref={frame}>
      <div class="reading">
        <h1 class="unseen">Audit</h1>
        <Tabs label="Views of the audit" links={{ Writes: '#/audit', Usage: '#/audit/usage' }} />
        {view === 'usage' ? <Usage me={me} /> : <Audit me={me} />}
      </div>
    </main>
  );
}
