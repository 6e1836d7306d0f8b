# A private SearXNG for dsh-sounder outside mainland China, or behind a proxy: JSON on, and the limiter off.
use_default_settings:
  engines:
    keep_only:
      [duckduckgo, brave, startpage, bing, wikipedia, bing news, duckduckgo news, google news, reuters,
       arxiv, crossref, openalex, pubmed, semantic scholar, github, stackoverflow, mdn, npm, pypi]

server:
  limiter: false # it allows a program only four JSON searches an hour
  # secret_key comes from SEARXNG_SECRET.

search:
  formats: [html, json]

# A search waits for the longest timeout of its engines. The stock one of crossref is 30 s.
engines:
  - { name: bing, disabled: false }
  - { name: crossref, disabled: false, timeout: 5 }
  - { name: openalex, disabled: false }
  - { name: npm, disabled: false }

# outgoing:
#   proxies:
#     all://: [http://host.docker.internal:7890]
