// Stand-ins for the purchasing system and the bank. The bank's record is a file in the working folder, and no money moves.
import { appendFileSync, existsSync, readFileSync } from 'node:fs';

const ORDERED: Record<string, number> = {
  'PO-701': 312.4,
  'PO-702': 2180,
  'PO-703': 640,
  'PO-704': 845,
  'PO-705': 24_800,
  'PO-706': 96.5,
};

export function orderedAmount(order: string): number | undefined {
  return ORDERED[order];
}

const BANK = 'bank.jsonl';

interface Payment {
  invoice: string;
  supplier: string;
  amount: number;
}

/** Like a real bank, it answers a key that it has seen with the transfer that it already made. */
export function transfer({ invoice, supplier, amount }: Payment, key: string): { reference: string; amount: number } {
  const lines = existsSync(BANK) ? readFileSync(BANK, 'utf8').split('\n').filter(Boolean) : [];
  const earlier = lines.map((line) => JSON.parse(line)).find((each) => each.key === key);
  const made = earlier ?? { reference: `T-${lines.length + 1}`, invoice, supplier, amount, key };
  if (!earlier) appendFileSync(BANK, `${JSON.stringify(made)}\n`);
  return { reference: made.reference, amount: made.amount };
}
