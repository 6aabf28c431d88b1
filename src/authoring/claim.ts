/** Two runs that need the same tool at once make it once: one claims its name, and the other waits and then reuses it. */
import type { ToolReview } from '../domain/approval.ts';
import type { ToolOrigin } from '../domain/made-tool.ts';
import type { Request } from './request.ts';
import type { Workshop } from './workshop.ts';

/** Each step renews the claim. It only saves work: registering is a compare-and-set, with or without it. */
const LEASE_MS = 60_000;

/** False while another run is making it. Code that the caller brought costs no model call, and so never waits. */
export async function claim(shop: Workshop, request: Request, by: ToolOrigin['by']): Promise<boolean> {
  if (request.body) return true;
  const waiting = await shop.store.approvals.waiting({ scope: shop.scope });
  const reviews = waiting.filter(
    ({ kind, tool, execution, expiresAt }) =>
      kind === 'register' && tool === request.name && execution !== shop.execution && expiresAt > Date.now(),
  );
  if (reviews.length === 0) return hold(shop, request.name);
  if (by === 'agent') return false;
  // A person who asks for something else should not wait days behind that question.
  const asked = await Promise.all(reviews.map(({ args }) => shop.store.blobs.unpackValue<ToolReview>(args)));
  return !asked.some(({ description }) => description === request.description);
}

export function hold({ store, scope, execution }: Workshop, name: string, extraMs = 0): Promise<boolean> {
  return store.slots.take(slotOf(scope, name), execution, 1, LEASE_MS + extraMs);
}

/** Lets a run that waits for this name go ahead. */
export function release(
  { store, scope, execution }: Pick<Workshop, 'store' | 'scope' | 'execution'>,
  name: string,
): Promise<void> {
  return store.slots.release(slotOf(scope, name), execution);
}

function slotOf(scope: string, name: string): string {
  return JSON.stringify(['make', scope, name]);
}
