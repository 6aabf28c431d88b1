/** A file that is sent as it is made. */

/**
 * Waits for the first piece, so that a refusal still gets its own status. A failure after that breaks the connection,
 * so that no part of a file passes for the whole.
 */
export async function streamOf(
  pieces: AsyncGenerator<string>,
  onFailure: (error: unknown) => void,
): Promise<ReadableStream<Uint8Array>> {
  const first = await pieces.next();
  async function* all(): AsyncGenerator<Uint8Array> {
    try {
      if (!first.done) yield Buffer.from(first.value);
      for await (const piece of pieces) yield Buffer.from(piece);
    } catch (error) {
      onFailure(error);
      throw error;
    }
  }
  return ReadableStream.from(all());
}
