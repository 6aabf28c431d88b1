/** Shorter values would match ordinary text, and are no secret. */
const MIN_SECRET_CHARS = 6;
/** Settings that choose a format. Their values, such as a date, belong in results. */
const PUBLIC_NAME = /^(accept(-\w+)?|content-type|user-agent|format|.*version)$/i;

/** Hides configured secrets that a service sends back, as they were given or as a URL or JSON would spell them. */
export class Secrets {
  readonly #spellings: string[];

  /** `settings` are headers, query parameters or environment variables. */
  constructor(settings: [name: string, value: string][]) {
    const spellings = settings
      .filter(([name]) => !PUBLIC_NAME.test(name))
      .flatMap(([, value]) => [value, value.replace(/^\w+ +/, '')])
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

  hideInJson(value: unknown): unknown {
    return JSON.parse(this.hide(JSON.stringify(value)));
  }

  hideInBytes(bytes: Buffer): Buffer {
    if (!this.#spellings.some((secret) => bytes.includes(secret, 0, 'latin1'))) return bytes;
    return Buffer.from(this.hide(bytes.toString('latin1')), 'latin1');
  }
}
