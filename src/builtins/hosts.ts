/** Which hosts and addresses `http_get` may reach. */
import ipaddr from 'ipaddr.js';
import { z } from 'zod';
import { envValue, headerOptions } from '../tools/options.ts';

const NOT_A_HOST = 'expected a host, such as "api.example.com", "*.example.com" or "localhost:8080", with no path';
const HOST = /^(?:(https?):\/\/)?(\*\.)?([^\s/\\?#@*:]+|\[[\da-f:.]+\])(?::(\d{1,5}))?\/?$/i;

const hostPattern = z.string().transform((text, ctx) => {
  const [, scheme, wildcard, name, port] = HOST.exec(text) ?? [];
  const url = name === undefined ? null : URL.parse(`http://${name}:${port ?? ''}`);
  if (!url) {
    ctx.addIssue(NOT_A_HOST);
    return z.NEVER;
  }
  return {
    text,
    scheme: scheme?.toLowerCase(),
    wildcard: Boolean(wildcard),
    name: nameOf(url),
    port: port && Number(port),
  };
});

const hostRule = z.strictObject({
  /** With no port, it stands for the default ports. With a scheme, only that scheme. */
  host: hostPattern,
  /** It may be on this machine or a private network. */
  private: z.boolean().default(false),
  /** Sent with every request to this host, and hidden in what comes back. */
  headers: headerOptions.default({}),
  query: z.record(z.string(), envValue.trim()).default({}),
});

export const allowedHost = z.preprocess(
  (given: string | z.input<typeof hostRule>) => (typeof given === 'string' ? { host: given } : given),
  hostRule,
);
export type HostRule = z.output<typeof hostRule>;

/** The most specific rule that allows `url`. */
export function ruleFor(url: URL, rules: HostRule[]): HostRule | undefined {
  const name = nameOf(url);
  const scheme = url.protocol.slice(0, -1);
  const port = Number(url.port || (scheme === 'https' ? 443 : 80));
  return rules
    .filter(({ host }) => (host.wildcard ? name.endsWith(`.${host.name}`) : name === host.name))
    .filter(({ host }) => (host.scheme ?? scheme) === scheme && (host.port ? host.port === port : url.port === ''))
    .sort((a, b) => b.host.name.length - a.host.name.length)[0];
}

const PRIVATE_RANGES = new Set(['loopback', 'private', 'uniqueLocal', 'carrierGradeNat']);
/** Cloud metadata services that lie outside the link-local range. */
const METADATA = new Set(['fd00:ec2::254', 'fd20:ce::254', '100.100.100.200', '168.63.129.16']);

/** `reserved` addresses (link-local, metadata, multicast and the like) are never reached. */
export function classifyAddress(address: string): 'public' | 'private' | 'reserved' {
  if (!ipaddr.isValid(address)) return 'reserved';
  const parsed = ipaddr.process(address);
  if (METADATA.has(parsed.toString())) return 'reserved';
  const range = parsed.range();
  // NAT64 carries an IPv4 address in its last four bytes.
  if (parsed.kind() === 'ipv6' && parsed.match(ipaddr.parseCIDR('64:ff9b::/96'))) {
    return classifyAddress(parsed.toByteArray().slice(12).join('.'));
  }
  if (PRIVATE_RANGES.has(range)) return 'private';
  const global = parsed.kind() === 'ipv4' || parsed.match(ipaddr.parseCIDR('2000::/3'));
  return range === 'unicast' && global ? 'public' : 'reserved';
}

function nameOf(url: URL): string {
  return url.hostname.replace(/\.$/, '');
}
