backends:
  - backend: searxng
    endpoint: http://searxng:8080
    maxInFlight: 4 # what its container serves at a time
  # A paid service for when SearXNG fails. Its key goes in compose.yml's `environment`.
  # - backend: bocha
  #   monthlyLimit: 1000
store: valkey://:${STORE_PASSWORD}@valkey:6379
