/** A workbook is XML files in a zip archive. */
import { Unzip, UnzipInflate } from 'fflate';
import { decode as decodeEntities, Parser } from 'saxen';
import { MB } from '../../../domain/limits.ts';
import { MAX_UNPACKED_MB, tooLarge } from '../table.ts';

export type Attributes = Record<string, string | undefined>;

/** Names of elements come without their namespace prefix. */
interface Visitor {
  open(name: string, attributes: () => Attributes): void;
  close?(name: string): void;
  text?(text: string): void;
}

/** Deflate expands at most about 1,000 times, which bounds what one step can unpack. */
const STEP_BYTES = 8192;

/** The XML files by their paths, in lower case. The limit holds whatever sizes the archive claims. */
export function unpack(bytes: Uint8Array): Map<string, Buffer> {
  const parts = new Map<string, Buffer>();
  let total = 0;
  const archive = new Unzip((file) => {
    if (!/\.(xml|rels)$/i.test(file.name)) return;
    const chunks: Uint8Array[] = [];
    file.ondata = (error, chunk, final) => {
      if (error) throw error;
      total += chunk.length;
      chunks.push(chunk);
      if (final) parts.set(file.name.toLowerCase().replaceAll('\\', '/'), Buffer.concat(chunks.splice(0)));
    };
    file.start();
  });
  archive.register(UnzipInflate);
  for (let at = 0; at < bytes.length; at += STEP_BYTES) {
    archive.push(bytes.subarray(at, at + STEP_BYTES), at + STEP_BYTES >= bytes.length);
    if (total > MAX_UNPACKED_MB * MB) throw tooLarge(`${MAX_UNPACKED_MB} MB when unpacked`);
  }
  return parts;
}

export function visit(part: Buffer, visitor: Visitor): void {
  const local = (name: string): string => name.slice(name.indexOf(':') + 1);
  new Parser()
    .on('openTag', (name, attributes) => visitor.open(local(name), attributes))
    .on('closeTag', (name) => visitor.close?.(local(name)))
    .on('text', (text) => visitor.text?.(decode(text)))
    .on('cdata', (text) => visitor.text?.(text))
    .on('error', (error) => {
      throw error;
    })
    .parse(new TextDecoder().decode(part));
}

/** The attributes of each element with this name, anywhere in a small part or only inside `parent`. */
export function elements(part: Buffer | undefined, wanted: string, parent?: string): Attributes[] {
  const found: Attributes[] = [];
  let isInside = parent === undefined;
  if (!part) return found;
  visit(part, {
    open(name, attributes) {
      if (name === parent) isInside = true;
      if (name !== wanted || !isInside) return;
      const entries = Object.entries(attributes()).map(([key, value]) => [key.replace(/^.*:/, ''), decode(value!)]);
      found.push(Object.fromEntries(entries) as Attributes);
    },
    close(name) {
      if (name === parent) isInside = false;
    },
  });
  return found;
}

/** The parser's own decoding cuts a character beyond 16 bits, such as an emoji, down to another. */
function decode(text: string): string {
  if (!text.includes('&')) return text;
  return text.replaceAll(/&(?:#(x[\da-f]+|\d+)|\w+);/gi, (entity, code?: string) =>
    code ? String.fromCodePoint(Number(`0${code}`)) : decodeEntities(entity),
  );
}

export function isTrue(text: string | undefined): boolean {
  return text === '1' || text === 'true';
}
