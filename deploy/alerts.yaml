# Prometheus alert rules. Scrape /metrics as the job "placewalk", with the API key as the bearer token.
groups:
  - name: placewalk
    rules:
      - alert: PlacewalkNotServing
        expr: up{job="placewalk"} == 0 or placewalk_ready == 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: The service is down or not ready. /readyz says why.

      - alert: PlacewalkCannotWrite
        expr: placewalk_database_up == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: The database is down or full, so writes and erasures get 503. The log has the cause.

      - alert: PlacewalkRequestsFail
        expr: >
          sum by (instance) (rate(placewalk_request_seconds_count{status=~"5.."}[5m]))
          / sum by (instance) (rate(placewalk_request_seconds_count[5m])) > 0.02
        for: 5m
        labels: {severity: page}
        annotations:
          summary: Over 2% of requests fail or are turned away.

      - alert: PlacewalkWorkerMissing
        expr: placewalk_workers < placewalk_workers_wanted
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: A worker keeps dying or cannot start. The log has the cause.

      - alert: PlacewalkModelRefused
        expr: placewalk_model_refused == 1
        labels: {severity: ticket}
        annotations:
          summary: A new model file was refused, and the last good one goes on. GET /v1/model says why.

      - alert: PlacewalkRefitFailed
        expr: increase(placewalk_refits_total{result="failed"}[6h]) > 0
        labels: {severity: ticket}
        annotations:
          summary: A scheduled refit failed, so erased people stay in the model file. The log has the cause.

      - alert: PlacewalkFollowLags
        expr: placewalk_follow_lag_seconds > 120
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: The app's tables have not been read for minutes.

      - alert: PlacewalkListsArePoor
        expr: >
          sum(rate(placewalk_answers_total{kind=~"empty|fallback"}[30m]))
          / sum(rate(placewalk_answers_total[30m])) > 0.3
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: Over 30% of lists are empty or come wholly from the fallback.
