// What DSH lends to the worker for one request: the session's model, credentials and the official provider.

import { AsyncLocalStorage } from 'node:async_hooks'
import { PROVIDER_ID, mayFetch, selected } from './agent.js'
import { trusted } from './environment.js'

const ADDRESS = 'SEARXNG_BASE_URL'

/** @typedef {{ signal: AbortSignal, progress: (value: unknown) => void }} Exchange */
/** @typedef {Record<string, (params: any, exchange: Exchange) => Promise<unknown>>} Services */

/**
 * Call it in the searching session's own context: the worker's replies arrive in another one.
 * @param {any} ctx
 */
export function lend(ctx) {
  const asSession = AsyncLocalStorage.snapshot()
  const { agent, sessionId, route } = currentSession(ctx)
  /** @param {string} name */
  const variable = (name) => ctx.get('launchEnvironment')?.get?.(name)?.value ?? process.env[name]

  /** @type {Services} */
  const services = {
    async credential({ name }) {
      const store = ctx.get('credentials')
      const saved = await store?.resolve?.(name)
      return {
        hasService: Boolean(store?.resolve),
        saved: saved?.source === 'project-env' ? undefined : saved?.value,
        own: trusted(ctx, name),
        environment: variable(name),
      }
    },

    // It outlives the search, because a stream that is left before its usage is never booked.
    async model({ system, prompt, maxTokens }, { signal, progress }) {
      const llm = ctx.get('llm')
      const info = await llm.resolveModelInfo(route?.provider, route?.model, signal)
      const lowest = info?.reasoning?.efforts?.[0]?.id
      const messages = [{ role: 'user', content: [{ type: 'text', text: prompt }] }]
      const request = { ...route, system, messages, maxTokens, sessionId, signal }
      for await (const chunk of llm.stream(lowest ? { ...request, reasoningEffort: lowest } : request)) progress(chunk)
    },

    // ctx.web.search() would call us again, and DSH has no public way to choose a provider.
    async official({ providerId, query, maxResults }, { signal }) {
      return ctx.web.searchProviders?.get?.(providerId)?.search({ query, maxResults }, signal)
    },
  }
  for (const [name, service] of Object.entries(services)) {
    services[name] = (params, exchange) => asSession(service, params, exchange)
  }
  const profile = ctx.get('profileContext')
  const facts = {
    route,
    mayFetch: mayFetch(ctx, agent),
    fetchesWithUs: selected(ctx, 'fetch') === PROVIDER_ID,
    address: trusted(ctx, ADDRESS),
    addressAnywhere: variable(ADDRESS) !== undefined,
    profile: profile && { name: profile.name, dir: profile.dir, cwd: profile.cwd, overlays: profile.overlays },
  }
  return { facts, services }
}

/** @param {any} ctx */
function currentSession(ctx) {
  try {
    const agent = ctx.get('agents').currentInitiator()
    // Unlike the agent's options, this follows a switch of model.
    const { provider, model } = agent.session.requestContext()
    return { agent, sessionId: agent.session.id, route: provider && model ? { provider, model } : undefined }
  } catch {
    return {}
  }
}
