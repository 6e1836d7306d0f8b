# A private SearXNG for dsh-sounder in mainland China: JSON on, the limiter off, and engines chosen for use there.
use_default_settings:
  engines:
    keep_only:
      [baidu, sogou, 360search, quark, bing, bing news, sogou wechat, arxiv, crossref, openalex, pubmed,
       baidu kaifa, mdn, npm, pypi]

server:
  limiter: false # it allows a program only four JSON searches an hour
  # secret_key comes from SEARXNG_SECRET.

search:
  formats: [html, json]

# A search waits for the longest timeout of its engines. The stock ones of 360search and crossref are 20 and 30 s.
engines:
  - { name: baidu, disabled: false }
  - { name: sogou, disabled: false }
  - { name: 360search, disabled: false, timeout: 3 }
  - { name: quark, disabled: false }
  - { name: bing, disabled: false, base_url: "https://cn.bing.com" }
  # category:news
  - { name: bing news, base_url: "https://cn.bing.com" }
  - { name: sogou wechat, disabled: false }
  # category:science, with arxiv and pubmed
  - { name: crossref, disabled: false, timeout: 5 }
  - { name: openalex, disabled: false }
  # category:code, with mdn and pypi
  - { name: baidu kaifa, disabled: false }
  - { name: npm, disabled: false }

# outgoing:
#   proxies:
#     all://: [http://host.docker.internal:7890]
