// Pays every row of the attached spreadsheet.
// It checks nothing: the plan is where a person does that.
export default async function pay() {
  const invoices = await tools.read_table({ path: 'invoices.csv', numbers: ['amount'] });
  const references = [];
  const skipped = [];
  for (const { invoice, supplier, order, amount } of invoices) {
    try {
      const { reference } = await tools.pay_invoice({ invoice, supplier, order, amount });
      references.push(reference);
    } catch (error) {
      // A struck line throws `denied`. If that ended the loop, striking one line would drop all those after it.
      if (error.code !== 'denied') throw error;
      skipped.push(invoice);
    }
  }
  return { references, skipped };
}
