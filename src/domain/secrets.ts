import { messageOf } from './errors.ts';

/** Shorter values would match ordinary text, and are no secret. */
const MIN_SECRET_CHARS = 6;
/** Settings that choose a format. Their values, such as a date, belong in results. */
const PUBLIC_NAME = /^(accept(-\w+)?|content-type|user-agent|format|.*version)$/i;

/** A name whose last word is one of these, such as `GEMINI_API_KEY`, `PGPASSWORD` or `X-Auth-Token`. */
const SECRET_NAME =
  /((api|secret|access)[_-]?key|token|secret|pass(word|wd|phrase)|authorization|cookie|[_-](pat|pass))$/i;
/** Any other key may be a `PROJECT_KEY` or a `SORT_KEY`, which are short. */
const MIN_KEY_CHARS = 16;

/** A header, a query parameter or an environment variable. */
export type Setting = [name: string, value: string | undefined];

/** Those settings that are surely secret: by their name, or as the password in a URL. */
export function credentials(settings: Setting[]): Setting[] {
  return settings.flatMap(([name, value = '']): Setting[] => {
    if (SECRET_NAME.test(name) || (/key$/i.test(name) && value.length >= MIN_KEY_CHARS)) return [[name, value]];
    // As OTEL_EXPORTER_OTLP_HEADERS has them.
    if (name.endsWith('_HEADERS')) return credentials([...new URLSearchParams(value.replaceAll(',', '&'))]);
    return passwordsIn(value).map((password) => ['password', password]);
  });
}

/** A service that is given a URL or a Basic header may quote the password alone. */
function passwordsIn(value: string): string[] {
  const basic = /^Basic +(\S+)$/i.exec(value)?.[1];
  const userAndPassword = basic && Buffer.from(basic, 'base64').toString();
  if (userAndPassword !== undefined) return [userAndPassword.replace(/^[^:]*:/, '')];
  const url = URL.parse(value);
  if (!url) return [];
  const passwords = [url.password, percentDecoded(url.password), url.searchParams.get('password') ?? ''];
  // `postgres:postgres@` keeps nothing secret, and hiding the word would garble results.
  return passwords.filter((password) => password !== url.username);
}

/** Unlike `decodeURIComponent`, it leaves a stray `%` as it is. */
function percentDecoded(text: string): string {
  return new URLSearchParams(`v=${text.replaceAll('+', '%2B').replaceAll('&', '%26')}`).get('v')!;
}

/** Hides configured secrets that a service sends back, as they were given or as a URL or JSON would spell them. */
export class Secrets {
  readonly #spellings: string[];

  constructor(settings: Setting[]) {
    const spellings = settings
      .filter(([name]) => !PUBLIC_NAME.test(name))
      .flatMap(([, value = '']) => [value, value.replace(/^\w+ +/, ''), ...passwordsIn(value)])
      .filter((value) => value.length >= MIN_SECRET_CHARS)
      .flatMap((value) => {
        const json = JSON.stringify(value).slice(1, -1);
        const form = new URLSearchParams({ '': value }).toString().slice(1);
        return [value, json, json.replaceAll('/', '\\/'), encodeURIComponent(value), form];
      });
    this.#spellings = [...new Set(spellings)].sort((a, b) => b.length - a.length);
  }

  hide(text: string): string {
    return this.#spellings.reduce((hidden, secret) => hidden.replaceAll(secret, '[secret]'), text);
  }

  /** `messageOf`, with no secret in it. */
  explain(error: unknown): string {
    return messageOf(error, (text) => this.hide(text));
  }

  /** A copy of a JSON value, with the secrets in its strings hidden. */
  hideInStrings<T>(value: T): T {
    if (this.#spellings.length === 0) return value;
    const json = JSON.stringify(value, (_key, each: unknown) => (typeof each === 'string' ? this.hide(each) : each));
    return JSON.parse(json) as T;
  }

  hideInJson(value: unknown): unknown {
    return JSON.parse(this.hide(JSON.stringify(value)));
  }

  hideInBytes(bytes: Buffer): Buffer {
    if (!this.#spellings.some((secret) => bytes.includes(secret, 0, 'latin1'))) return bytes;
    return Buffer.from(this.hide(bytes.toString('latin1')), 'latin1');
  }
}
