// Stand-ins for the airline, the hotel and the car hire. Their record is a file in the working folder.
import { appendFileSync, existsSync, readFileSync } from 'node:fs';

const RECORD = 'bookings.log';
const TICKET_REQUESTS = 'tickets.jsonl';

function linesOf(file: string): string[] {
  return existsSync(file) ? readFileSync(file, 'utf8').split('\n').filter(Boolean) : [];
}

export function book(what: string, city: string): { reference: string } {
  const earlier = linesOf(RECORD).filter((line) => line.startsWith(`booked ${what}`));
  const reference = `${what}-${earlier.length + 1}`;
  appendFileSync(RECORD, `booked ${reference} for ${city}\n`);
  return { reference };
}

export function cancel(reference: string): void {
  appendFileSync(RECORD, `cancelled ${reference}\n`);
}

export function hasCars(): boolean {
  return existsSync('cars-in-stock');
}

export function requestTicket(flight: string, key: string): void {
  appendFileSync(TICKET_REQUESTS, `${JSON.stringify({ flight, key })}\n`);
}

export function ticketRequests(): { flight: string; key: string }[] {
  return linesOf(TICKET_REQUESTS).map((line) => JSON.parse(line));
}
