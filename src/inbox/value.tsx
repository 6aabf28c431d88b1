/** Values, code and prose of any length. All of it can be read, and all of it stays text. */
import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { isRecord, type JsonObject } from '../domain/json.ts';
import { count } from '../domain/text.ts';
import { Facts, Section, Text } from './parts.tsx';

/** More than this is laid out only on request, so that one huge value cannot freeze the page. */
export const SHOWN_CHARS = 20_000;
const SHOWN_FIELDS = 50;

type LongProps = { text: string; first?: number; render: (shown: string) => ComponentChildren };

export function Long({ text, first = SHOWN_CHARS, render }: LongProps): VNode {
  const [asked, setMax] = useState(0);
  const max = Math.max(first, asked);
  return (
    <>
      {render(text.slice(0, max))}
      {text.length > max && (
        <button class="link more" onClick={() => setMax(Math.max(max * 5, SHOWN_CHARS))}>
          Show more ({count(text.length - max, 'character')} left)
        </button>
      )}
    </>
  );
}

/** Lines wrap, so that nothing can hide to the right. */
export function Code({ text, isDiff = false }: { text: string; isDiff?: boolean }): VNode {
  const changes: Record<string, string> = { '+': 'added', '-': 'removed', '@': 'quiet' };
  // The first two lines of a diff name its sides.
  const styleOf = (line: string, at: number): string | undefined => (at < 2 ? 'quiet' : changes[line.charAt(0)]);
  const render = (shown: string): VNode => (
    <pre class={isDiff ? 'code' : 'code numbered'}>
      {shown.split(/\r?\n/).map((line, at) => (
        <span class={isDiff ? styleOf(line, at) : undefined}>
          <Text>{line}</Text>
          {'\n'}
        </span>
      ))}
    </pre>
  );
  return <Long text={text.trimEnd()} render={render} />;
}

/** A string in JSON. The last may have been cut short. */
const STRING = /("[^"\\]*(?:\\.[^"\\]*)*"?)/;
const ESCAPE = /\\(?:["\\bfnrt]|u00[01][\da-f])/g;

/**
 * As JSON, so that `"5"` cannot pass for `5`, but with real line breaks and quotes in its strings. Such a string is
 * boxed, so that nothing in it can pass for another field.
 */
export function JsonText({ value, first }: { value: unknown; first?: number }): VNode {
  const piece = (text: string): VNode | string => {
    if (!text.startsWith('"')) return text;
    const plain = text.replaceAll(ESCAPE, (escape) => JSON.parse(`"${escape}"`) as string);
    return <span class={plain === text ? undefined : 'string'}>{<Text>{plain}</Text>}</span>;
  };
  const render = (shown: string): VNode => <pre>{shown.split(STRING).map(piece)}</pre>;
  return <Long text={JSON.stringify(value ?? null, null, 2)} first={first} render={render} />;
}

/** An object's fields get a row each. */
export function Value({ value }: { value: unknown }): VNode {
  const entries = isRecord(value) ? Object.entries(value) : [];
  if (entries.length === 0 || entries.length > SHOWN_FIELDS)
    return (
      <div class="value">
        <JsonText value={value} />
      </div>
    );
  return (
    <Facts
      class="value facts"
      of={Object.fromEntries(entries.map(([name, item]) => [name, <JsonText value={item} />]))}
    />
  );
}

export function Context({ of }: { of: JsonObject }): VNode {
  return <Section title="Context">{Object.keys(of).length > 0 && <Value value={of} />}</Section>;
}

export function Prose({ text }: { text: string }): VNode {
  const render = (shown: string): VNode => (
    <Text as="p" class="value prose">
      {shown}
    </Text>
  );
  return <Long text={text} render={render} />;
}
