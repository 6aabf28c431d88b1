// What a program gets for `hyparquet`: the package, taking a file as plain bytes and with every usual codec.
import * as hyparquet from 'hyparquet';
import { compressors } from 'hyparquet-compressors';
import { messageOf } from '../../domain/errors.ts';

export * from 'hyparquet';

type File = Uint8Array | ArrayBuffer | hyparquet.AsyncBuffer;
type Options = { file: File; compressors?: hyparquet.Compressors };

function toBuffer(file: File): hyparquet.AsyncBuffer {
  if (typeof file?.byteLength !== 'number') {
    throw new TypeError("Give hyparquet the bytes of a file: { file: await tools.read_file({ path, as: 'bytes' }) }.");
  }
  if (!(file instanceof Uint8Array)) return file;
  return (file.byteLength === file.buffer.byteLength ? file : file.slice()).buffer as ArrayBuffer;
}

function adapt<Full, Result>(read: (options: Full) => Promise<Result>): (given: File | Options) => Promise<Result> {
  return async (given) => {
    // Made before the first await, while the program's own line is still on the stack.
    const site = new Error();
    const options = typeof given === 'object' && 'file' in given ? given : { file: given };
    const file = toBuffer(options.file);
    try {
      return await read({ ...options, file, compressors: { ...compressors, ...options.compressors } } as Full);
    } catch (error) {
      throw Object.assign(site, { message: `Cannot read this Parquet file: ${messageOf(error)}` });
    }
  };
}

export const parquetRead = adapt(hyparquet.parquetRead);
export const parquetReadObjects = adapt(hyparquet.parquetReadObjects);
export const parquetQuery = adapt(hyparquet.parquetQuery);
export const parquetScan = adapt(hyparquet.parquetScan);

export function parquetMetadata(file: File, options?: hyparquet.MetadataOptions): hyparquet.FileMetaData {
  return hyparquet.parquetMetadata(toBuffer(file) as ArrayBuffer, options);
}

export function parquetMetadataAsync(file: File, options?: hyparquet.MetadataOptions): Promise<hyparquet.FileMetaData> {
  return hyparquet.parquetMetadataAsync(toBuffer(file), options);
}
