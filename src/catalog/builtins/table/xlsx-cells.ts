/** Cells that the workbook reader would give as empty, or as another value than people see, are made text first. */

const CELL =
  /<((?:\w+:)?)c(\s[^<>]*[^<>/])>((?:<\1f\b[^<>]*(?:\/>|>[^<]*<\/\1f>))?)(?:<\1v>([^<]*)<\/\1v>|<\1v\s*\/>)?<\/\1c>/g;

/** For each cell style, how many digits its format pads to, as `00000` does for a postal code. Otherwise 0. */
export function paddedStyles(styles: string): number[] {
  const formats = new Map(
    tagsOf(styles, 'numFmt').map((tag) => [attribute(tag, 'numFmtId'), attribute(tag, 'formatCode') ?? '']),
  );
  return tagsOf(styles.slice(styles.indexOf('cellXfs')), 'xf').map((tag) => {
    const format = formats.get(attribute(tag, 'numFmtId')) ?? '';
    return /^0{2,20}$/.test(format) ? format.length : 0;
  });
}

export function keepValues(sheet: string, widths: number[]): string {
  return sheet.replaceAll(CELL, (cell, prefix: string, attributes: string, formula: string, value = '') => {
    const type = attribute(attributes, 't') ?? 'n';
    const width = widths[Number(attribute(attributes, 's'))];
    const asText = (text: string): string =>
      `<${prefix}c${attributes.replace(/\st=["']\w+["']/, '')} t="str"><${prefix}v>${text}</${prefix}v></${prefix}c>`;
    const stored = String(value);
    if (type === 'e') return asText(stored);
    if (type !== 'n') return cell;
    // A workbook that a script wrote has formulas that were never calculated.
    if (formula && stored === '') return asText(`=${formula.replaceAll(/<[^<>]*>/g, '')}`);
    return width && /^\d+$/.test(stored) ? asText(stored.padStart(width, '0')) : cell;
  });
}

function tagsOf(xml: string, name: string): string[] {
  return xml.match(new RegExp(`<(?:\\w+:)?${name}\\b[^<>]*>`, 'g')) ?? [];
}

function attribute(tag: string, name: string): string | undefined {
  const at = tag.indexOf(` ${name}=`);
  if (at < 0) return undefined;
  const start = at + name.length + 3;
  return tag.slice(start, tag.indexOf(tag[start - 1]!, start));
}
