# Temporal's dynamic configuration. The default of 20 makes every activity wait for a rate limiter.
history.transferProcessorMaxPollRPS:
  - value: 2000
