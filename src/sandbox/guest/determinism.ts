// Takes away every way to learn something that the journal does not hold, and memory that the limit does not count.
import { uniformFloat64 } from 'pure-rand/distribution/uniformFloat64';
import { xoroshiro128plusFromState } from 'pure-rand/generator/xoroshiro128plus';
import { LANGUAGE_GLOBALS } from '../globals.ts';

/** Moves only when something is delivered. */
export const clock = { now: 0, origin: 0 };

// Taken now, so that a program which replaces them is never handed an original constructor or method.
const { apply, construct } = Reflect;

export function seedRandom(seed: number[]): void {
  const generator = xoroshiro128plusFromState(seed);
  Math.random = (): number => uniformFloat64(generator);
}

export function tameGlobals(): void {
  const kept = new Set(LANGUAGE_GLOBALS);
  for (const name of Object.getOwnPropertyNames(globalThis)) {
    if (!kept.has(name)) Reflect.deleteProperty(globalThis, name);
  }
  tameDate();
  tameArrayBuffer();
  tameIntl();
  Object.assign(globalThis, { performance: { now: (): number => clock.now - clock.origin } });
}

function replaceConstructor<T extends DateConstructor | ArrayBufferConstructor>(
  original: T,
  traps: ProxyHandler<T>,
): void {
  // With a prototype, the handler would pick up traps from `Object.prototype`, and each trap is given the original.
  const replacement = new Proxy(original, Object.setPrototypeOf(traps, null) as ProxyHandler<T>);
  original.prototype.constructor = replacement;
  Reflect.set(globalThis, original.name, replacement);
}

function tameDate(): void {
  Date.now = (): number => clock.now;
  replaceConstructor(Date, {
    apply: (RealDate) => new RealDate(clock.now).toString(),
    construct: (RealDate, args, target) => construct(RealDate, args.length === 0 ? [clock.now] : args, target) as Date,
  });
}

function tameArrayBuffer(): void {
  replaceConstructor(ArrayBuffer, {
    construct(RealBuffer, args: [number, { maxByteLength?: number }?], target) {
      if (args[1]?.maxByteLength !== undefined) throw new TypeError('A program cannot make a resizable ArrayBuffer.');
      return construct(RealBuffer, [args[0]], target) as ArrayBuffer;
    },
  });
}

/** Given no date, a formatter reads the real clock. */
function tameIntl(): void {
  type Format = (date?: Date | number) => unknown;
  const { prototype } = Intl.DateTimeFormat;
  const getFormat = Reflect.getOwnPropertyDescriptor(prototype, 'format')?.get as () => Format;
  const formatToParts: Format = Reflect.get(prototype, 'formatToParts');
  Object.defineProperties(prototype, {
    format: {
      get(): Format {
        const format = apply(getFormat, this, []);
        return (date = clock.now) => format(date);
      },
    },
    formatToParts: {
      value(date: Date | number = clock.now): unknown {
        return apply(formatToParts, this, [date]);
      },
    },
  });
}
