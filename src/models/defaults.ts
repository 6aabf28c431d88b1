import { ToolwrightError } from '../domain/errors.ts';
import type { Model } from '../domain/model.ts';
import { gemini, keyFrom, usesVertex } from './gemini.ts';
import { baseUrl } from './options.ts';

/** The models of a config that lists none: Gemini, when the variables of Google's SDK set it up. */
export function defaultModels(env: NodeJS.ProcessEnv = process.env): Model[] {
  const read = (name: string): string | undefined => env[name]?.trim() || undefined;
  const url = (name: string): string | undefined => {
    const value = read(name);
    if (value === undefined || baseUrl.safeParse(value).success) return value;
    throw new ToolwrightError('invalid_input', `${name} must be an http:// or https:// URL with no credentials in it.`);
  };
  const apiKey = keyFrom(env);
  if (!usesVertex(env)) {
    return apiKey ? [gemini({ vertexai: false, apiKey, baseUrl: url('GOOGLE_GEMINI_BASE_URL') })] : [];
  }
  // As in the SDK, a project wins over a key.
  const project = read('GOOGLE_CLOUD_PROJECT');
  const access = project ? { project, location: read('GOOGLE_CLOUD_LOCATION') } : { apiKey };
  return [gemini({ vertexai: true, baseUrl: url('GOOGLE_VERTEX_BASE_URL'), ...access })];
}
