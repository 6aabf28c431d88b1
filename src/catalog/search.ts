import MiniSearch from 'minisearch';
import type { JsonSchema } from '../domain/json.ts';
import { termsOf } from './search-terms.ts';

export interface Searchable {
  name: string;
  description: string;
  input: { json: JsonSchema };
}

export interface SearchIndex<T> {
  /** The best matches first. Empty when no tool shares a word with the query. */
  search(query: string, limit?: number): T[];
}

export function createSearchIndex<T extends Searchable>(tools: readonly T[]): SearchIndex<T> {
  const index = new MiniSearch({ fields: ['name', 'description', 'input'], tokenize: termsOf });
  index.addAll(
    tools.map(({ name, description, input }, id) => ({ id, name, description, input: JSON.stringify(input.json) })),
  );
  return {
    search: (query, limit = 5) =>
      index
        .search(query)
        .slice(0, limit)
        .map(({ id }) => tools[id as number]!),
  };
}
