// Writes a made-up price list of 50,000 offers: node generate-prices.js [FILE] [SEED]
// It needs the package hyparquet-writer.
import { parquetWriteFile } from 'hyparquet-writer';
import { uniformInt } from 'pure-rand/distribution/uniformInt';
import { xoroshiro128plus } from 'pure-rand/generator/xoroshiro128plus';

const [filename = 'prices.parquet', seed = '1'] = process.argv.slice(2);

const USUAL_CENTS = {
  bolt: 40,
  washer: 15,
  hinge: 320,
  bearing: 1250,
  sensor: 4400,
  valve: 6100,
  pump: 21000,
  motor: 38000,
};
const SIZES = 250;
const SUPPLIERS = 25;

const generator = xoroshiro128plus(Number(seed));
const between = (low, high) => uniformInt(generator, low, high);
const padded = (number, digits) => String(number).padStart(digits, '0');

const offers = Object.entries(USUAL_CENTS).flatMap(([kind, cents]) =>
  Array.from({ length: SIZES * SUPPLIERS }, (_, index) => ({
    part: `${kind}-${padded(Math.floor(index / SUPPLIERS) + 1, 3)}`,
    supplier: `supplier-${padded((index % SUPPLIERS) + 1, 2)}`,
    price_eur: Math.round((cents * between(70, 130)) / 100) / 100,
    in_stock: between(0, 100) * 10,
  })),
);

const types = { part: 'STRING', supplier: 'STRING', price_eur: 'DOUBLE', in_stock: 'INT32' };
const columnData = Object.entries(types).map(([name, type]) => ({ name, type, data: offers.map((row) => row[name]) }));
parquetWriteFile({ filename, columnData, rowGroupSize: offers.length });
