import { defineConfig, defineTool, ToolError, z } from 'toolwright';
import { book, cancel, hasCars, requestTicket } from './services.ts';

const booking = { effect: 'write', expose: 'both', output: z.object({ reference: z.string() }) } as const;
const input = z.object({ city: z.string() });

const bookFlight = defineTool({
  ...booking,
  name: 'book_flight',
  description: 'Hold a seat on a flight',
  input,
  // The airline's limit, which all workers share. The undos count too.
  rateLimit: { max: 5, per: '1s' },
  run: ({ city }) => book('flight', city),
  undo: (_args, { reference }) => cancel(reference),
});

const bookHotel = defineTool({
  ...booking,
  name: 'book_hotel',
  description: 'Book a hotel room',
  input,
  run: ({ city }) => book('hotel', city),
  undo: (_args, { reference }) => cancel(reference),
});

const bookCar = defineTool({
  ...booking,
  name: 'book_car',
  description: 'Book a hire car',
  input,
  run({ city }) {
    // A ToolError says that nothing was booked. After any other throw, Toolwright would have to ask.
    if (!hasCars()) throw new ToolError(`No car is left in ${city}.`);
    return book('car', city);
  },
  undo: (_args, { reference }) => cancel(reference),
});

// A ticket cannot be taken back, so it has no undo, and the program asks for it last.
const issueTicket = defineTool({
  name: 'issue_ticket',
  description: 'Have the airline issue the ticket for a seat',
  effect: 'write',
  expose: 'both',
  input: z.object({ flight: z.string() }),
  output: z.object({ ticket: z.string() }),
  run({ flight }, ctx) {
    // The airline's webhook names the write by this key.
    requestTicket(flight, ctx.idempotencyKey);
    return ctx.pending({ timeout: '1h' });
  },
});

export default defineConfig({
  tools: [bookFlight, bookHotel, bookCar, issueTicket],
  serve: { tokens: { airline: { secret: process.env.AIRLINE_TOKEN, can: ['complete'] } } },
});
