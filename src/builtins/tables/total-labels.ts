/** What reports call their totals. A label alone proves little: a company may be called Total. */

export interface Label {
  /** Labels that are built alike, as "North Total" and "South Total" are, have the same form. */
  form: string;
  /** The rest of the label, in lower case: "north". */
  rest: string;
  /** It is nothing but a word that names no person or firm, such as "Subtotal". */
  isPlain: boolean;
  isAverage: boolean;
}

const PLAIN =
  'grand[- ]?totals?|sub[- ]?tota(?:ls?|le|al)|sous-total|total g[eé]n[eé]ral|total geral|totale complessivo|eindtotaal|' +
  'zwischensumme|gesamtsumme|gesamtergebnis|endsumme|delsumma|genel toplam|ara toplam|общий итог|итого|小計|小计|総計|总计|소계';
const TOTAL =
  'totals?|totale|totali|totales|totaux|totaal|totalt|sum|summe|summa|suma|soma|somme|som|gesamt|insgesamt|ergebnis|' +
  'i alt|yhteensä|razem|ogółem|celkem|spolu|összesen|ukupno|toplam|jumlah|tổng cộng|σύνολο|итог|всего|всього|разом|' +
  'المجموع|الإجمالي|סה"כ|कुल|รวม';
const AVERAGE = 'average|avg|mean|durchschnitt|mittelwert|moyenne|promedio|média|gemiddelde';
/** These scripts put no space between words. */
const JOINED = '合計|合计|總計|集計|汇总|합계|총계';

const WORD = `(${PLAIN})|(${AVERAGE})|${TOTAL}|${JOINED}`;
const AT_START = new RegExp(String.raw`^(?:(?:${WORD})(?![\p{L}\p{N}])|${JOINED})`, 'u');
const AT_END = new RegExp(String.raw`(?:(?<![\p{L}\p{N}])(?:${WORD})|${JOINED})$`, 'u');
const ANYWHERE = new RegExp(WORD, 'i');
const MAX_LABEL_CHARS = 100;

export function labelOf(cell: unknown): Label | undefined {
  if (typeof cell !== 'string' || cell.length > MAX_LABEL_CHARS || !ANYWHERE.test(cell)) return undefined;
  // A formula with no saved result.
  if (/^=\w/.test(cell)) return undefined;
  const text = bare(cell);
  const match = AT_START.exec(text) ?? AT_END.exec(text);
  if (!match) return undefined;
  const [word, plain, average] = match;
  const rest = bare(match.index === 0 ? text.slice(word.length) : text.slice(0, match.index));
  const form = rest === '' ? word : match.index === 0 ? `${word} …` : `… ${word}`;
  return { form, rest, isPlain: plain !== undefined && rest === '', isAverage: average !== undefined };
}

/** In lower case, and without the marks around it. */
export function bare(text: string): string {
  return text.toLowerCase().replaceAll(/^[^\p{L}\p{N}]+|[^\p{L}\p{N}\p{M}]+$/gu, '');
}

const ALL = /^\(?(?:all|overall)\)?$/i;
const RUNNING = new RegExp(
  String.raw`^[\s*=]*(?:(?:ebit|ebitda|profit|balance|saldo|solde|endsaldo|schlusssaldo|rohertrag)[\s*:]*$|` +
    String.raw`(?:gross|net|operating) (?:profit|income|loss|margin|result|earnings|sales|revenue|pay|amount|cash)\b|` +
    String.raw`(?:profit|income|earnings) (?:before|after)\b|(?:closing|ending|final|new) balance\b|` +
    String.raw`(?:balance|amount) (?:due|carried|c/[fd])\b)`,
  'i',
);
const PAYMENT =
  /\b(?:payment|paid|payout|receipt|remittance|settlement|transfer|deposit|refund|paiement|pago|pagamento|betaling)\b|zahlung\b/i;

/** "All" sums its group. "Net income" and its like are what the rows above them come to. */
export type Result = 'all' | 'running';

/** These names as often belong to a plain row, so only exact arithmetic makes one a total. */
export function resultOf(cell: unknown): Result | undefined {
  if (typeof cell !== 'string' || cell.length > MAX_LABEL_CHARS) return undefined;
  return ALL.test(cell) ? 'all' : RUNNING.test(cell) ? 'running' : undefined;
}

/** A payment is the sum of what it settles, and is still a row of its own. */
export function namesPayment(cell: unknown): boolean {
  return typeof cell === 'string' && PAYMENT.test(cell);
}
