// What a program gets for `decimal.js`, which by itself rounds every sum and product to 20 digits.
import { Decimal } from 'decimal.js';

/** Enough for a 256-bit amount with 18 decimals. */
const DIGITS = 100;

Decimal.set({ precision: DIGITS, toExpNeg: -DIGITS, toExpPos: DIGITS });

export { Decimal, Decimal as default };
