import { WEB_GLOBALS } from '../globals.ts';

type Exports = Record<string, unknown>;
type Factory = (module: { exports: Exports }, exports: Exports, require: (specifier: string) => Exports) => void;

const factories = new Map<string, Factory>();
const loaded = new Map<string, Exports>();

/** Each part of a bundle calls this once. */
export function define(name: string, factory: Factory): void {
  factories.set(name, factory);
}

function load(name: string): Exports {
  const known = loaded.get(name);
  if (known) return known;
  const module = { exports: {} };
  factories.get(name)?.(module, module.exports, importLibrary);
  loaded.set(name, module.exports);
  return module.exports;
}

function importLibrary(specifier: string): Exports {
  if (factories.has(`import:${specifier}`)) return load(`import:${specifier}`);
  throw new Error(`Cannot import "${specifier}". Use an import statement that names one of the listed libraries.`);
}

export function runProgram(ranToEnd: () => void): unknown {
  return (load('program').default as (ranToEnd: () => void) => unknown)(ranToEnd);
}

export function installWebGlobals(): void {
  for (const [file, names] of Object.entries(WEB_GLOBALS)) {
    if (!factories.has(`web:${file}`)) continue;
    const install = (): Exports => {
      // Removed first, because a polyfill looks for the native version as it loads.
      for (const name of names) Reflect.deleteProperty(globalThis, name);
      const exports = load(`web:${file}`);
      for (const name of names) Reflect.set(globalThis, name, exports[name]);
      return exports;
    };
    for (const name of names) {
      Object.defineProperty(globalThis, name, {
        configurable: true,
        get: () => install()[name],
        set(value: unknown) {
          install();
          Reflect.set(globalThis, name, value);
        },
      });
    }
  }
}
