/** A route is declared once. The server checks requests against the declaration, and the OpenAPI document prints it. */
import { z } from 'zod';
import type { Client } from '../client.ts';
import type { Permission } from '../config/serve.ts';
import type { Caller } from './tokens.ts';

export interface Services {
  client: Client;
  /** Absent when no Web UI is known. */
  temporalUrl(runId: string): string | undefined;
}

interface Asked<Query, Body> extends Services {
  caller: Caller;
  /** The value of the path's one parameter. */
  id: string;
  query: Query;
  body: Body;
}

export interface Route<
  Query extends z.ZodObject = z.ZodObject,
  Body extends z.ZodType = z.ZodType,
  Reply extends z.ZodType = z.ZodType,
> {
  /** The OpenAPI operation id. */
  name: string;
  method: 'get' | 'post';
  /** With at most one parameter, as `:id`. */
  path: string;
  summary: string;
  needs?: Permission;
  query?: Query;
  body?: Body;
  /** Default: 200. */
  status?: 202;
  reply: Reply;
  handle(asked: Asked<z.output<Query>, z.output<Body>>): Promise<z.output<Reply>>;
}

export function route<Query extends z.ZodObject, Body extends z.ZodType, Reply extends z.ZodType>(
  declared: Route<Query, Body, Reply>,
): Route {
  return declared;
}

/** The reply of a route that sends a file. */
export const bytes = z.custom<Uint8Array>();
