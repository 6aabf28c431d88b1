// Messages on the pipe between parent and child. A frame is its length, then items; an item is its length, a byte
// that says text or binary, and its content. The first item is the message as JSON, and the rest are attachments.
import type { Attachment, Outgoing } from './protocol.ts';

const LENGTH_BYTES = 4;
const ITEM_HEADER_BYTES = 5;

export function encodeFrame(message: object, attachments: Attachment[] = []): Buffer {
  const items = [JSON.stringify(message), ...attachments];
  const size = items.reduce((sum, item) => sum + ITEM_HEADER_BYTES + Buffer.byteLength(item), 0);
  const frame = Buffer.allocUnsafe(LENGTH_BYTES + size);
  let offset = frame.writeUInt32LE(size);
  for (const item of items) {
    const start = offset + ITEM_HEADER_BYTES;
    const isText = typeof item === 'string';
    const length = isText ? frame.write(item, start) : item.byteLength;
    if (!isText) frame.set(item, start);
    frame.writeUInt8(Number(isText), frame.writeUInt32LE(length, offset));
    offset = start + length;
  }
  return frame;
}

/** The same frame as parts to write in turn, so that long text that is already encoded is not copied. */
export function encodeParts(message: object, attachments: Outgoing[] = []): Uint8Array[] {
  const isPlain = (item: Outgoing): item is Attachment => typeof item === 'string' || ArrayBuffer.isView(item);
  if (attachments.every(isPlain)) return [encodeFrame(message, attachments)];
  const head = encodeFrame(message);
  const items = attachments.flatMap((item) => {
    const content = typeof item === 'string' ? Buffer.from(item) : isPlain(item) ? item : item.utf8;
    const header = Buffer.alloc(ITEM_HEADER_BYTES);
    header.writeUInt8(Number(!ArrayBuffer.isView(item)), header.writeUInt32LE(content.length));
    return [header, content];
  });
  head.writeUInt32LE(items.reduce((size, item) => size + item.length, head.length - LENGTH_BYTES));
  return [head, ...items];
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
