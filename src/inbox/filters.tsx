/** The fields that narrow a list. Each lives in the address, under the name that `queryOf` gives to the API. */
import type { VNode } from 'preact';
import { linkWith, setParams, useAddress } from './address.ts';
import type { Me } from './api.ts';

export const MAX_FIELD_CHARS = 200;

/** `pages` names the parameters that page its list, which a change sends back to the start. */
function useField(name: string, pages = ['after']): { value: string; onInput: (event: Event) => void } {
  const firstPages = Object.fromEntries(pages.map((page) => [page, '']));
  return {
    value: useAddress().params.get(name) ?? '',
    onInput: ({ currentTarget }) => setParams({ [name]: (currentTarget as HTMLInputElement).value, ...firstPages }),
  };
}

type FieldProps = { name: string; label: string };

export function SearchField({ name, label, pages }: FieldProps & { pages?: string[] }): VNode {
  const field = useField(name, pages);
  return <input type="search" aria-label={label} placeholder={label} maxLength={MAX_FIELD_CHARS} {...field} />;
}

export function TextField({ name, label }: FieldProps): VNode {
  return (
    <label>
      {label}
      <input
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
        maxLength={MAX_FIELD_CHARS}
        {...useField(name)}
      />
    </label>
  );
}

/** The empty value is the default. */
export type Choices = [value: string, words: string][];

export function anyOf(values: readonly string[]): Choices {
  return [['', 'Any'], ...values.map((value): [string, string] => [value, value])];
}

export function ChoiceField(props: FieldProps & { choices: Choices; isBare?: boolean }): VNode {
  const { name, label, choices, isBare } = props;
  const select = (
    <select aria-label={label} {...useField(name)}>
      {choices.map(([value, words]) => (
        <option value={value}>{words}</option>
      ))}
    </select>
  );
  return isBare ? select : <label>{[label, select]}</label>;
}

export function ScopeField({ me: { scopes } }: { me: Me }): VNode | null {
  if (!scopes) return <TextField name="scope" label="Scope" />;
  return scopes.length > 1 ? <ChoiceField name="scope" label="Scope" choices={anyOf(scopes)} /> : null;
}

export function PeriodFields(): VNode {
  return (
    <>
      <label>
        From
        <input type="date" max="9999-12-30" {...useField('since')} />
      </label>
      <label>
        To
        <input type="date" max="9999-12-30" {...useField('to')} />
      </label>
    </>
  );
}

/** By this browser's clock. The server explains what is wrong with anything but a day. */
function startOf(day: string, daysLater: number): string {
  const time = new Date(`${day}T00:00`);
  time.setDate(time.getDate() + daysLater);
  return Number.isNaN(time.getTime()) ? day : time.toISOString();
}

/** The API's query for those of `names` that the address has, and for the period, which includes its last day. */
export function queryOf(params: URLSearchParams, names: string[], more: Record<string, string> = {}): string {
  const valueOf = (name: string): string => params.get(name)?.trim() ?? '';
  const query = {
    ...Object.fromEntries(names.map((name) => [name, valueOf(name)])),
    since: startOf(valueOf('since'), 0),
    until: startOf(valueOf('to'), 1),
    ...more,
  };
  return new URLSearchParams(Object.entries(query).filter(([, value]) => value !== '')).toString();
}

export function ClearFilters({ names }: { names: string[] }): VNode | null {
  const { params } = useAddress();
  const all = [...names, 'since', 'to'];
  if (!all.some((name) => params.has(name))) return null;
  return (
    <button class="link" onClick={() => setParams(Object.fromEntries([...all, 'after'].map((name) => [name, ''])))}>
      Clear filters
    </button>
  );
}

/** Each page is a step in the history, so Back gives the one before. */
export function OlderPages({ label, next }: { label: string; next: string | undefined }): VNode | null {
  const isFirst = !useAddress().params.has('after');
  if (isFirst && next === undefined) return null;
  const turn = (words: string, after: string | undefined): VNode => (
    <button
      aria-disabled={after === undefined}
      onClick={() => after !== undefined && location.assign(linkWith({ after }))}
    >
      {words}
    </button>
  );
  return (
    <nav class="pages" aria-label={label}>
      {turn('Newest', isFirst ? undefined : '')}
      {turn('Older', next)}
    </nav>
  );
}
