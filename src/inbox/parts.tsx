/** The small pieces of every view. Text from models and users goes through `Text`. */
import { h, type ComponentChildren, type VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { formatDuration } from '../domain/duration.ts';
import { isRecord, type JsonObject } from '../domain/json.ts';
import { count } from '../domain/text.ts';

/** Characters that show nothing, or that reorder what is shown. The joiners stay, as scripts and emoji need them. */
const UNSEEN = /(?![\t\n\u200c\u200d])([\p{Cc}\p{Cf}\u2028\u2029])/u;
/** More than this is laid out only on request, so that one huge value cannot freeze the page. */
const SHOWN_CHARS = 20_000;
const SHOWN_FIELDS = 50;

interface TextProps {
  children: string;
  /** The element around it, if it needs one. The other attributes are that element's. */
  as?: 'a' | 'code' | 'dt' | 'li' | 'p' | 'pre' | 'strong';
  class?: string;
  href?: string;
}

export function Text({ children, as, ...attributes }: TextProps): VNode {
  const pieces = children.replaceAll('\r\n', '\n').split(UNSEEN);
  const codeOf = (mark: string): string => `U+${mark.codePointAt(0)!.toString(16).toUpperCase().padStart(4, '0')}`;
  const text = <bdi>{pieces.map((piece, at) => (at % 2 === 0 ? piece : <mark>{codeOf(piece)}</mark>))}</bdi>;
  return as ? (h(as, attributes, text) as VNode) : text;
}

function Long({ text, render }: { text: string; render: (shown: string) => ComponentChildren }): VNode {
  const [max, setMax] = useState(SHOWN_CHARS);
  return (
    <>
      {render(text.slice(0, max))}
      {text.length > max && (
        <button onClick={() => setMax(max * 5)}>Show more ({count(text.length - max, 'character')} left)</button>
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

/** As JSON, so that `"5"` cannot pass for `5`. An object's fields get a row each. */
export function Value({ value }: { value: unknown }): VNode {
  const json = (item: unknown): VNode => (
    <Long text={JSON.stringify(item ?? null, null, 2)} render={(shown) => <Text as="pre">{shown}</Text>} />
  );
  const entries = isRecord(value) ? Object.entries(value) : [];
  if (entries.length === 0 || entries.length > SHOWN_FIELDS) return <div class="value">{json(value)}</div>;
  return <Facts class="value facts" of={Object.fromEntries(entries.map(([name, item]) => [name, json(item)]))} />;
}

/** Each by its name, without those that have no value. */
export function Facts(props: { class: string; of: Record<string, VNode | false | undefined> }): VNode {
  const facts = Object.entries(props.of).filter(([, value]) => value);
  return (
    <dl class={props.class}>
      {facts.map(([name, value]) => (
        <div>
          <Text as="dt">{name}</Text>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

/** One with nothing in it is left out. */
export function Section({ title, children }: { title: string; children: ComponentChildren }): VNode | null {
  if (!children) return null;
  return (
    <section>
      <h3>{title}</h3>
      {children}
    </section>
  );
}

export function Context({ of }: { of: JsonObject }): VNode {
  return <Section title="Context">{Object.keys(of).length > 0 && <Value value={of} />}</Section>;
}

export function Bullets({ lines }: { lines: string[] }): VNode {
  return (
    <ul class="bullets">
      {lines.map((line) => (
        <Text as="li">{line}</Text>
      ))}
    </ul>
  );
}

/** Takes the focus when it appears, so that a keyboard or a screen reader follows a link to it. */
export function Title({ children }: { children: string }): VNode {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    if (!(document.activeElement instanceof HTMLInputElement)) heading.current?.focus({ preventScroll: true });
  }, []);
  return (
    <h2 ref={heading} tabIndex={-1}>
      <Text>{children}</Text>
    </h2>
  );
}

const TONES = {
  good: ['completed', 'done', 'active', 'high', 'approved', 'happened', 'current', 'passed'],
  warn: ['waiting', 'medium', 'write', 'half-open', 'unknown', 'Unknown outcome', 'quarantined', 'unchecked'],
  bad: ['failed', 'low', 'none', 'open', 'denied', 'expired'],
  info: ['running', 'New tool'],
};

export function Badge({ children }: { children: string }): VNode {
  const [tone] = Object.entries(TONES).find(([, words]) => words.includes(children)) ?? [''];
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Problem({ message }: { message: string | undefined }): VNode {
  return (
    <p role="alert" class="problem">
      {message && <Text>{message}</Text>}
    </p>
  );
}

export function Caution({ message, isError }: { message: string | undefined; isError?: boolean }): VNode | null {
  return message ? (
    <Text as="p" class={isError ? 'problem' : 'caution'}>
      {message}
    </Text>
  ) : null;
}

const URGENT_MS = 3_600_000;

export function TimeLeft({ until }: { until: string }): VNode {
  const left = Date.parse(until) - Date.now();
  return (
    <time dateTime={until} title={new Date(until).toLocaleString()} class={left < URGENT_MS ? 'urgent' : undefined}>
      {left > 0 ? `${formatDuration(Math.max(left, 1000))} left` : 'no time left'}
    </time>
  );
}

export function When({ at }: { at: string }): VNode {
  const ago = Date.now() - Date.parse(at);
  return (
    <time dateTime={at} title={new Date(at).toLocaleString()}>
      {ago < 60_000 ? 'just now' : `${formatDuration(ago)} ago`}
    </time>
  );
}

type SplitProps = { title: string; things: string; list: VNode; chosen: VNode | false; prompt: string };

/** A list of `things` beside the chosen one. A narrow screen shows one or the other. */
export function Split({ title, things, list, chosen, prompt }: SplitProps): VNode {
  return (
    <main class={chosen ? 'split chosen' : 'split'}>
      <h1 class="unseen">{title}</h1>
      <div class="list">{list}</div>
      {chosen ? (
        <article key={chosen.key as string} class="detail">
          <a class="back" href={`#/${things}`}>
            ← All {things}
          </a>
          {chosen}
        </article>
      ) : (
        <p class="detail empty">{prompt}</p>
      )}
    </main>
  );
}

export function Row({ href, title, children }: { href: string; title: string; children: ComponentChildren }): VNode {
  return (
    <li>
      <a href={href} aria-current={href === location.hash}>
        <Text as="strong">{title}</Text>
        <span class="meta">{children}</span>
      </a>
    </li>
  );
}

export function Prose({ text }: { text: string }): VNode {
  const render = (shown: string): VNode => (
    <Text as="p" class="value prose">
      {shown}
    </Text>
  );
  return <Long text={text} render={render} />;
}
