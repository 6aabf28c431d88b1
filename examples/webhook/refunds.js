// Refund twelve orders. With --plan, they are one question.
for (let n = 1; n <= 12; n++) await tools.refund({ order: String(100 + n), amount: n * 5 });
