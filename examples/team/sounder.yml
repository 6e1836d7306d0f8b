backends:
  - backend: searxng
    endpoint: http://searxng:8080
  # A paid service for when SearXNG fails. Its key goes in compose.yml's `environment`.
  # - backend: bocha
  #   monthlyLimit: 1000
store: valkey://:${STORE_PASSWORD}@valkey:6379
