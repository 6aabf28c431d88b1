// Books a trip. It handles no failure: what to do about one is decided outside.
export default async function trip() {
  const city = 'Lisbon';
  const flight = await tools.book_flight({ city });
  const hotel = await tools.book_hotel({ city });
  const car = await tools.book_car({ city });
  const { ticket } = await tools.issue_ticket({ flight: flight.reference });
  return { ticket, hotel: hotel.reference, car: car.reference };
}
