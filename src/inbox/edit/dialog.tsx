/** The form in which a person edits the arguments of a call, or of a plan's line. Saving it sends nothing. */
import type { TargetedEvent, VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { isRecord, type JsonObject, type JsonSchema } from '../../domain/json.ts';
import { Text } from '../parts.tsx';
import { fieldsOf, readFields, readJson, type Field } from './fields.ts';

interface Props {
  title: string;
  schema: JsonSchema;
  original: JsonObject;
  edit: JsonObject | undefined;
  /** With `undefined` when the arguments are the original ones again. */
  onSave: (edit: JsonObject | undefined) => void;
  onClose: () => void;
}

const MAX_LINE_CHARS = 60;
const WHOLE = {
  path: [],
  label: 'All arguments',
  control: 'json',
  schema: {},
  isRequired: true,
} satisfies Partial<Field>;

export function EditDialog({ title, schema, original, edit, onSave, onClose }: Props): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const [start, setStart] = useState({ args: edit ?? original, isJson: false });
  const [typed, setTyped] = useState(new Map<string, string>());
  const [problems, setProblems] = useState(new Map<string, string>());
  useLayoutEffect(() => dialog.current!.showModal(), []);
  useEffect(() => dialog.current!.querySelector<HTMLElement>('[aria-invalid=true]')?.focus(), [problems]);

  const whole: Field = { ...WHOLE, choices: [], isNullable: false, text: JSON.stringify(start.args, null, 2) };
  const fields = start.isJson ? [whole] : fieldsOf(schema, start.args);

  /** `undefined` when something must be put right first. */
  function read(): JsonObject | undefined {
    const found = start.isJson
      ? readWhole(typed.get(whole.label) ?? whole.text)
      : readFields(fields, start.args, typed);
    setProblems(found.problems);
    return found.problems.size === 0 ? found.args : undefined;
  }
  function save(args: JsonObject | undefined): void {
    if (!args) return;
    onSave(JSON.stringify(args) === JSON.stringify(original) ? undefined : args);
    dialog.current!.close();
  }
  function switchView(): void {
    const args = read();
    if (!args) return;
    setStart({ args, isJson: !start.isJson });
    setTyped(new Map());
  }

  return (
    <dialog ref={dialog} aria-labelledby="edit-title" onClose={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          save(read());
        }}
      >
        <h2 id="edit-title">
          <Text>{title}</Text>
        </h2>
        {fields.map((field, at) => (
          <Input
            key={field.label}
            id={`field-${at}`}
            field={field}
            text={typed.get(field.label) ?? field.text}
            problem={problems.get(field.label)}
            onInput={(text) => setTyped((earlier) => new Map(earlier).set(field.label, text))}
          />
        ))}
        <div class="actions">
          <button type="button" class="link" onClick={switchView}>
            {start.isJson ? 'Edit as a form' : 'Edit as JSON'}
          </button>
          {edit && (
            <button type="button" onClick={() => save(original)}>
              Undo edit
            </button>
          )}
          <button type="button" onClick={() => dialog.current!.close()}>
            Cancel
          </button>
          <button class="primary">Keep edit</button>
        </div>
      </form>
    </dialog>
  );
}

function readWhole(text: string): ReturnType<typeof readFields> {
  try {
    const args = readJson(text, 'the arguments');
    if (isRecord(args)) return { args, problems: new Map() };
    throw new Error('Give an object, as in {"id": "A7"}.');
  } catch (error) {
    return { args: {}, problems: new Map([[WHOLE.label, (error as Error).message]]) };
  }
}

type InputProps = { id: string; field: Field; text: string; problem?: string; onInput: (text: string) => void };

function Input({ id, field, text, problem, onInput }: InputProps): VNode {
  const { label, control, schema, choices, isRequired, isNullable } = field;
  const common = {
    id,
    value: text,
    autocomplete: 'off',
    spellcheck: false,
    'aria-invalid': problem !== undefined,
    'aria-describedby': `${id}-about`,
    onInput: ({ currentTarget }: TargetedEvent<HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement>) =>
      onInput(currentTarget.value),
  };
  const remarks = [
    control === 'json' && 'JSON',
    !isRequired && (schema.default === undefined ? 'optional' : `${JSON.stringify(schema.default)} if left empty`),
  ].filter(Boolean);
  const isLong = control === 'json' || field.text.length > MAX_LINE_CHARS || /[\r\n]/.test(field.text);
  return (
    <div class="field">
      <label for={id}>
        <Text>{label}</Text>{' '}
        {remarks.length > 0 && (
          <span class="quiet">
            (<Text>{remarks.join(', ')}</Text>)
          </span>
        )}
      </label>
      {control === 'choice' ? (
        <select {...common}>
          {(!isRequired || isNullable || field.text === '') && <option value="">No value</option>}
          {choices.map((choice) => (
            <option value={JSON.stringify(choice)}>
              {typeof choice === 'string' ? choice : JSON.stringify(choice)}
            </option>
          ))}
        </select>
      ) : isLong ? (
        <textarea {...common} class={control} rows={Math.min(12, field.text.split('\n').length + 1)} />
      ) : (
        <input {...common} autocapitalize="off" />
      )}
      <div id={`${id}-about`}>
        {typeof schema.description === 'string' && (
          <Text as="p" class="quiet">
            {schema.description}
          </Text>
        )}
        {problem && (
          <Text as="p" class="urgent">
            {problem}
          </Text>
        )}
      </div>
    </div>
  );
}
