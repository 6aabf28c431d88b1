/** SQLite knows the case of ASCII letters only, and Postgres goes by its locale. So text is folded before either has it. */
export function searchText(...parts: string[]): string {
  // Through the upper case, so that ß finds SS. The last two undo what depends on a letter's place or language.
  return parts.join(' ').normalize('NFKC').toUpperCase().toLowerCase().replaceAll('ς', 'σ').replaceAll('i\u0307', 'i');
}
