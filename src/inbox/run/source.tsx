/** A program's lines, each with whatever came of it. Lines wrap, so that nothing can hide to the right. */
import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { Text } from '../parts.tsx';
import { Long, SHOWN_CHARS } from '../value.tsx';

interface Props {
  text: string;
  /** Lines count from 1. */
  from?: number;
  to?: number;
  failed?: number;
  /** The one that a link has led to. */
  chosen?: number;
  notes?: Map<number, ComponentChildren>;
}

/** As JavaScript counts lines. */
const LINE_BREAK = /\r\n|[\n\r]|(?<=[\u2028\u2029])/;

export function Source({ text, from = 1, to, failed, chosen, notes }: Props): VNode {
  const first = Math.max(1, from);
  const lines = text
    .trimEnd()
    .split(LINE_BREAK)
    .slice(first - 1, to);
  const target = useRef<HTMLDivElement>(null);
  useEffect(() => {
    target.current?.scrollIntoView({ block: 'center' });
    target.current?.focus({ preventScroll: true });
  }, [chosen]);

  const lastMarked = Math.max(first, failed ?? 0, chosen ?? 0, ...(notes?.keys() ?? []));
  const needed = lines.slice(0, lastMarked - first).join('\n').length;
  const render = (shown: string): VNode => (
    <div class="code source">
      {shown.split('\n').map((line, at) => {
        const number = first + at;
        const linked = number === chosen && { ref: target, tabIndex: -1, 'aria-current': true };
        return (
          <div key={number} class={number === failed ? 'line failed' : 'line'} {...linked}>
            <span class="quiet">{number}</span>
            <Text as="pre">{line}</Text>
            {notes?.has(number) && <div class="notes">{notes.get(number)}</div>}
          </div>
        );
      })}
    </div>
  );
  return <Long text={lines.join('\n')} first={needed + SHOWN_CHARS} render={render} />;
}
