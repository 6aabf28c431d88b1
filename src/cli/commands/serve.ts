/** The HTTP API and the inbox: alone as `serve`, and as a part of `dev`. */
import { resolveConfig } from '../../config/config.ts';
import type { ResolvedServeOptions } from '../../config/serve.ts';
import { startServer, type Server } from '../../http/server.ts';
import { temporaryToken, Tokens } from '../../http/tokens.ts';
import { wrongUsage } from '../input.ts';
import { fields, note } from '../output.ts';
import { serveQueues } from '../routes.ts';
import { userName } from '../send.ts';
import type { Session } from '../session.ts';

const USUAL_PORT = 8234;
const LOOPBACK = '127.0.0.1';

export interface Inbox extends Server {
  /** With the temporary token, if there is one. That is in the fragment, which a browser never sends. */
  link: string;
}

export async function serve(session: Session, flags: { host?: string; port?: number }): Promise<void> {
  const options = resolveConfig(await session.config()).serve;
  const { host = options.host, port = options.port ?? USUAL_PORT } = flags;
  const isPersonal = Object.keys(options.tokens).length === 0;
  if (isPersonal && ![LOOPBACK, '::1', 'localhost'].includes(host)) {
    throw wrongUsage(`To listen on "${host}", name at least one token in the config's serve.tokens.`);
  }
  const listen = prepare(session, { ...options, host }, isPersonal);
  const stopped = session.untilInterrupted();
  stopped.catch(() => undefined);
  const secondQueue = await serveQueues(session, { ui: true });
  const inbox = await listen(port);
  try {
    if (await session.lease()) await session.startWorker({ secondQueue });
    session.answer({ url: inbox.url, inboxUrl: inbox.link }, fields({ Inbox: inbox.link, API: `${inbox.url}/api` }));
    note(`Serving${isPersonal ? '; the token in the link lasts until this stops' : ''}. Ctrl-C stops it.`);
    await stopped;
  } finally {
    await inbox.close();
  }
}

/** Always on loopback and with a token of its own, whatever a deployment's config says. */
export async function openDevInbox(session: Session, given?: number): Promise<Inbox> {
  const options = resolveConfig(await session.config()).serve;
  const tokens = Object.fromEntries(Object.entries(options.tokens).filter(([, { secret }]) => secret));
  const listen = prepare(session, { ...options, tokens, host: LOOPBACK }, true);
  return given === undefined ? listen(options.port ?? USUAL_PORT).catch(() => listen(0)) : listen(given);
}

/** Checks the tokens at once, before anything is started. */
function prepare(
  session: Session,
  options: ResolvedServeOptions,
  isPersonal: boolean,
): (port: number) => Promise<Inbox> {
  const own = temporaryToken();
  const named = Object.entries(options.tokens);
  const tokens = new Tokens(isPersonal ? [...named, [userName() ?? 'local', own]] : named);
  return async (port) => {
    const server = await startServer({
      ...options,
      port,
      tokens,
      client: await session.client(),
      namespace: session.settings.namespace,
      temporalUi: (await session.lease())?.uiUrl ?? options.temporalUi,
      warn: (message) => note(message, 'yellow'),
    });
    return { ...server, link: isPersonal ? `${server.url}/#token=${own.secret}` : `${server.url}/` };
  };
}
