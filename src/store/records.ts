/**
 * A record is stored as MessagePack. The bytes of each `EncodedList` in it follow after its end, the last list first,
 * because the encoder would copy them in one long step. This is a stored format.
 */
import { decode, decodeMulti, encode, ExtensionCodec } from '@msgpack/msgpack';
import { EncodedList } from '../domain/encoded-list.ts';
import { join } from './pieces.ts';

/** In the record, a list is how far from the end it starts and how far from the end it stops. */
const extensionCodec = new ExtensionCodec<Uint8Array[]>();
extensionCodec.register({
  type: 0,
  encode(value, lists) {
    if (!(value instanceof EncodedList)) return null;
    const stop = lists.reduce((size, list) => size + list.length, 0);
    lists.unshift(value.data);
    return encode([stop + value.data.length, stop]);
  },
  decode(place, _type, [whole]) {
    const [start, stop] = decode(place) as [number, number];
    return new EncodedList(whole!.subarray(whole!.length - start, whole!.length - stop));
  },
});

export async function encodeRecord(record: object): Promise<Uint8Array> {
  const lists: Uint8Array[] = [];
  const head = encode(record, { ignoreUndefined: true, extensionCodec, context: lists });
  return lists.length === 0 ? head : join([head, ...lists]);
}

export function decodeRecord(data: Uint8Array): unknown {
  return decodeMulti(data, { extensionCodec, context: [data] }).next().value;
}
