import type { VNode } from 'preact';
import type { Failure } from '../domain/errors.ts';
import { Facts, Text } from './parts.tsx';
import { JsonText } from './value.tsx';

/** All of an error but its message. `href` leads to its line. */
export function FailureFacts({ error, href }: { error: Failure; href?: string }): VNode {
  const { code, line, column, madeTool, limit, details } = error;
  const place = `${line}${column === undefined ? '' : `, column ${column}`}`;
  const facts = {
    Code: <Text as="code">{code}</Text>,
    Line: line !== undefined && (href === undefined ? <>{place}</> : <a href={href}>{place}</a>),
    'Made tool': madeTool !== undefined && <Text as="code">{madeTool}</Text>,
    Limit: limit !== undefined && <Text as="code">{limit}</Text>,
    Details: details !== undefined && <JsonText value={details} />,
  };
  return <Facts class="value facts" of={facts} />;
}

export function FailureView(props: { error: Failure; href?: string }): VNode {
  return (
    <>
      <Text as="p" class="problem prose">
        {props.error.message}
      </Text>
      <FailureFacts {...props} />
    </>
  );
}
