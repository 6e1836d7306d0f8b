// The bridge: registers our providers and forwards their calls to the Python worker. It decides nothing.

import { AsyncLocalStorage } from 'node:async_hooks'
import { PROVIDER_ID, addHint, onSearchStreaming } from './agent.js'
import { serveForm } from './form.js'
import { KEYS } from './schema.js'
import { lend } from './services.js'
import { Worker } from './worker.js'

// DSH may drop either package. Searches must then still come here, and not go to the paid provider.
// @ts-expect-error only DSH has it
const web = await import('@deepseek-ai/dsh-web').catch(() => undefined)
// @ts-expect-error only DSH has it
const schemastery = await import('@deepseek-ai/schemastery').catch(() => undefined)

export const name = 'web-search-sounder'
export const inject = ['web']
export const Config = anyValues(schemastery?.default)

/**
 * A schema violation would unload the plugin and hide the cause, so Python validates.
 * @param {any} Schema
 */
function anyValues(Schema) {
  try {
    const schema = Schema.object(Object.fromEntries(KEYS.map((key) => [key, Schema.any().volatile()])))
    // One missing space after a colon turns the whole config into a string.
    const standard = schema['~standard']
    const validate = (/** @type {unknown} */ config) => standard.validate(isMapping(config) ? config : {})
    return Object.defineProperty(schema, '~standard', { value: { ...standard, validate } })
  } catch {
    return undefined
  }
}

/**
 * @param {any} ctx
 * @param {any} config
 */
export function apply(ctx, config) {
  const worker = new Worker(ctx)
  ctx.effect(() => () => worker.stop())

  /** @type {(method: string, params: object, signal?: AbortSignal) => Promise<any>} */
  const call = (method, params, signal) => {
    const { facts, services } = lend(ctx)
    return worker.call(method, { config: currentValues(ctx, config), ...params, facts }, services, signal)
  }
  // DSH hands a provider only the query, so the tool call's other arguments travel beside it.
  const toolArguments = new AsyncLocalStorage()
  const search = batched((method, params, signal) =>
    call(method, { ...params, read: toolArguments.getStore()?.read }, signal),
  )
  /** @type {(request: { url: string }, signal?: AbortSignal) => Promise<object>} */
  const fetch = ({ url }, signal) => call('fetch', { url }, signal).catch((error) => rethrow(error, signal))
  attempt(() => ctx.web.registerFetchProvider?.({ id: PROVIDER_ID, available: () => true, fetch }))
  /** @param {string} id */
  const register = (id) => ctx.web.registerSearchProvider({ id, available: () => true, search })
  register(PROVIDER_ID)

  const ids = new Set([PROVIDER_ID])
  const registerAlias = () => {
    const id = currentValues(ctx, config)?.providerId
    if (typeof id !== 'string' || !id.trim() || ids.has(id)) return
    ids.add(id)
    attempt(() => register(id.trim()))
  }
  registerAlias()
  // A save from the page does not run `apply` again.
  attempt(() =>
    ctx.on('tools/execute', (/** @type {any} */ exec, /** @type {() => unknown} */ next) => {
      registerAlias()
      return toolArguments.run(exec.name === 'web_search' ? exec.arguments : undefined, next)
    }),
  )
  attempt(() => onSearchStreaming(ctx, ids, () => call('warm', {}).catch(() => {})))
  attempt(() => addHint(ctx, ids, () => currentValues(ctx, config)))
  /** @type {typeof call} */
  const answerForm = (method, params, signal) =>
    method === 'form.setup' ? worker.setUp(params) : call(method, params, signal)
  attempt(() => serveForm(ctx, answerForm))
}

/**
 * Sibling queries arrive in one tick with one signal, and travel as one request.
 * @param {(method: string, params: object, signal?: AbortSignal) => Promise<any>} call
 */
function batched(call) {
  /** @type {Map<unknown, { queries: string[], results: Promise<object[]> }>} */
  const batches = new Map()
  /** @type {(request: { query: string, maxResults?: number }, signal?: AbortSignal) => Promise<object>} */
  return async ({ query, maxResults }, signal) => {
    const key = signal ?? {}
    let batch = batches.get(key)
    if (!batch) {
      /** @type {string[]} */
      const queries = []
      const results = Promise.resolve().then(() => {
        batches.delete(key)
        return call('search', { queries, maxResults }, signal)
      })
      batches.set(key, (batch = { queries, results }))
    }
    const index = batch.queries.push(query) - 1
    return batch.results.then(
      (results) => results[index],
      (error) => rethrow(error, signal),
    )
  }
}

/**
 * As the error that DSH records in the session.
 * @param {Error} error
 * @param {AbortSignal} [signal]
 * @returns {never}
 */
function rethrow({ message }, signal) {
  const code = signal?.aborted ? 'WEB_ABORTED' : 'WEB_PROVIDER_ERROR'
  throw web?.WebError ? new web.WebError(message, code) : Object.assign(new Error(message), { code })
}

/**
 * Editable fields arrive as objects that hold the latest saved value. A key that was written but left
 * empty goes on as null, since it still tells which backend was meant.
 * @param {any} ctx
 * @param {any} config
 */
function currentValues(ctx, config) {
  const written = ctx.fiber?.entry?.options?.config ?? {}
  if (!isMapping(config)) return config
  if (!isMapping(written)) return written
  return Object.fromEntries(
    Object.entries(config).flatMap(([key, field]) => {
      const value = typeof field?.get === 'function' ? field.get() : field
      return value !== undefined || Object.hasOwn(written, key) ? [[key, value ?? null]] : []
    }),
  )
}

/** @param {unknown} value */
function isMapping(value) {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

/** @param {() => unknown} extra something that searching can do without */
function attempt(extra) {
  try {
    extra()
  } catch (error) {
    process.stderr.write(`dsh-sounder: ${error}\n`)
  }
}
