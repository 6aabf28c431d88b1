/** What the workflow that makes a tool and its activities exchange. */
import type { Question } from './approval.ts';
import type { Failed } from './call.ts';
import type { Failure } from './errors.ts';
import type { Payload } from './json.ts';
import type { Creation } from './made-tool.ts';

/** `work` is the tool in the making. */
export interface Stage {
  path: string;
  /** Tells apart the events of one path. */
  round: string;
  work: Payload;
}

export interface Made extends Pick<Creation, 'name' | 'version' | 'confidence'> {
  status: 'made';
  /** A `Creation`. */
  value: Payload;
}

export interface OpenGap {
  status: 'open';
  name: string;
  work: Payload;
  /** There is a first draft already, so no model need write one. */
  drafted: boolean;
  maxDrafts: number;
}

/** `busy`: another run is making it. */
export type Gap = Made | OpenGap | Failed | { status: 'busy'; name: string };

/** Another version became current while this one was in the making. */
export interface Stale {
  status: 'stale';
}

export type Checked = { work: Payload; wantsBlindCases: boolean } | { error: Failure; repair?: Payload };

/** A draft that may be registered, once a person has answered `review` if there is one. */
export interface Passed {
  work: Payload;
  disputes: number;
  review?: Question<'register'>;
}

export type Tested = ({ passed: Passed } | { error: Failure }) & {
  /** Where a repair would start. Absent when none is needed, or none would help. */
  repair?: Payload;
};
