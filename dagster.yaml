# For `dagster dev` in a checkout.
telemetry:
  enabled: false
