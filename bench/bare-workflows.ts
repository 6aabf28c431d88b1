// What a program would be if each of its calls were a plain Temporal activity.
import { proxyActivities } from '@temporalio/workflow';

const { echo } = proxyActivities<{ echo: (args: { n: number }) => Promise<number> }>({
  startToCloseTimeout: '1 minute',
});

export async function activityPerCall(count: number): Promise<number> {
  let sum = 0;
  for (let n = 1; n <= count; n++) sum += await echo({ n });
  return sum;
}
