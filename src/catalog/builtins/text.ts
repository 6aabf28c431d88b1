import { ToolError } from '../../domain/errors.ts';

/** A byte order mark names the encoding; otherwise it is `encoding`. Nothing is guessed and nothing replaced. */
export async function decodeText(bytes: Uint8Array, what: string, encoding = 'utf-8'): Promise<string> {
  const { TextDecoder, getBOMEncoding } = await import('@exodus/bytes/encoding.js');
  const label = getBOMEncoding(bytes) ?? encoding;
  try {
    return new TextDecoder(label, { fatal: true }).decode(bytes);
  } catch (cause) {
    throw new ToolError(
      `${what} cannot be read as ${label} text. Name its encoding, as in encoding: "windows-1252", or read it as bytes.`,
      { code: 'invalid_input', cause },
    );
  }
}
