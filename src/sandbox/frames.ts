// Messages on the pipe between parent and child. A frame is its length, then items; an item is its length, a byte
// that says text or binary, and its content. The first item is the message as JSON, and the rest are attachments.
import type { Attachment, Outgoing } from './protocol.ts';

const LENGTH_BYTES = 4;
const ITEM_HEADER_BYTES = 5;

export function encodeFrame(message: object, attachments: Outgoing[] = []): Buffer {
  const items = [JSON.stringify(message), ...attachments];
  const size = items.reduce((sum, item) => sum + ITEM_HEADER_BYTES + Buffer.byteLength(contentOf(item)), 0);
  const frame = Buffer.allocUnsafe(LENGTH_BYTES + size);
  let offset = frame.writeUInt32LE(size);
  for (const item of items) {
    const start = offset + ITEM_HEADER_BYTES;
    const content = contentOf(item);
    const isText = !ArrayBuffer.isView(item);
    const length = typeof content === 'string' ? frame.write(content, start) : content.byteLength;
    if (typeof content !== 'string') frame.set(content, start);
    frame.writeUInt8(Number(isText), frame.writeUInt32LE(length, offset));
    offset = start + length;
  }
  return frame;
}

function contentOf(item: Outgoing): Attachment {
  return typeof item === 'string' || ArrayBuffer.isView(item) ? item : item.utf8;
}

function decodeFrame(frame: Buffer): Attachment[] {
  const items: Attachment[] = [];
  for (let offset = LENGTH_BYTES; offset < frame.length;) {
    const start = offset + ITEM_HEADER_BYTES;
    const end = start + frame.readUInt32LE(offset);
    // Bytes are copied: a view would expose whatever else shares the buffer.
    items.push(frame[start - 1] ? frame.toString('utf8', start, end) : new Uint8Array(frame.subarray(start, end)));
    offset = end;
  }
  return items;
}

/** Returns a function to feed with chunks, which it does not keep. That throws on a malformed or oversized frame. */
export function frameReader(
  onFrame: (message: unknown, attachments: Attachment[]) => void,
  maxBytes: () => number = () => Infinity,
): (chunk: Buffer) => void {
  const header = Buffer.alloc(LENGTH_BYTES);
  let frame = header;
  let filled = 0;
  return (chunk) => {
    for (let offset = 0; offset < chunk.length;) {
      const copied = chunk.copy(frame, filled, offset);
      offset += copied;
      filled += copied;
      if (filled < frame.length) return;
      if (frame === header) {
        const size = header.readUInt32LE();
        if (size === 0 || size > maxBytes()) throw new RangeError(`A frame of ${size} bytes is out of bounds.`);
        frame = Buffer.allocUnsafe(LENGTH_BYTES + size);
        continue;
      }
      const [message, ...attachments] = decodeFrame(frame);
      frame = header;
      filled = 0;
      onFrame(JSON.parse(String(message)), attachments);
    }
  };
}
