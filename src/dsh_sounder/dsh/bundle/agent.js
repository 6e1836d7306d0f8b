// What an agent is told about web_search, and what it may do. This leans on DSH's private fields, so each
// surprise counts as "no".

import { DATE, HARMLESS_LISTENERS, OFF, OPERATORS, READ, READ_PARAMETER } from './hint.js'

export const PROVIDER_ID = 'sounder'

/**
 * Adds the hint, today's date and the `read` parameter to each prompt.
 * @param {any} ctx
 * @param {Set<string>} ids our provider's
 * @param {() => any} values the settings as written
 */
export function addHint(ctx, ids, values) {
  ctx.on('system-prompt/assemble', async (/** @type {any} */ _, /** @type {any} */ { scope }, /** @type {any} */ next) => {
    const prompt = await next()
    const wanted = !OFF.includes(String(values()?.hint).trim().toLowerCase()) && ids.has(selected(ctx, 'search'))
    return (wanted && orNothing(() => withHint(ctx, prompt, scope))) || prompt
  })
}

/**
 * @param {any} ctx
 * @param {{ sections: any[], contexts: any[], tools: any[] }} prompt
 * @param {unknown} agent
 */
function withHint(ctx, prompt, agent) {
  const canRead = mayFetch(ctx, agent)
  if (!prompt.sections.some(({ name, text }) => name === 'tool:web_search' && text)) return prompt
  const hint = { name: 'sounder:hint', text: canRead ? `${OPERATORS} ${READ}` : OPERATORS }
  const now = new Date()
  const today = new Date(now.getTime() - now.getTimezoneOffset() * 60_000).toISOString().slice(0, 10)
  const toldTheTime = listeners(ctx, 'agent/pre-step').includes('@deepseek-ai/dsh-time-context')
  /** @param {any} parameters */
  const withRead = (parameters) => ({ ...parameters, properties: { ...parameters.properties, read: READ_PARAMETER } })
  return {
    ...prompt,
    sections: prompt.sections.flatMap((section) => (section.name === 'tool:web_search' ? [section, hint] : [section])),
    // Contexts come after the cached part of the prompt.
    contexts: [...prompt.contexts, ...(toldTheTime ? [] : [{ name: 'sounder:date', text: DATE.replace('{date}', today) }])],
    tools: prompt.tools.map((tool) =>
      canRead && tool.name === 'web_search' ? { ...tool, parameters: withRead(tool.parameters) } : tool,
    ),
  }
}

/**
 * Calls back, once for each reply, when the model starts to write a web_search that will come to us.
 * @param {any} ctx
 * @param {Set<string>} ids our provider's
 * @param {() => void} callback
 */
export function onSearchStreaming(ctx, ids, callback) {
  /** @type {unknown} */
  let latest
  ctx.on('agent/assistant-stream', (/** @type {any} */ { frame }) => {
    if (frame.chunk?.name !== 'web_search' || frame.attemptId === latest) return
    latest = frame.attemptId
    if (ids.has(selected(ctx, 'search'))) callback()
  })
}

/**
 * Whether the agent has web_fetch, and nothing could refuse it. DSH has no dry run of a tool call.
 * @param {any} ctx
 * @param {unknown} agent
 */
export function mayFetch(ctx, agent) {
  return Boolean(
    orNothing(() => {
      const tools = ctx.get('tools')
      const watchers = [...listeners(ctx, 'tools/pre-execute'), ...listeners(ctx, 'tools/execute')]
      return (
        agent &&
        tools.get('web_fetch', agent) &&
        watchers.every((name) => HARMLESS_LISTENERS.includes(name)) &&
        [tools.layers.global, ...tools.layers.chainLayers(agent)].every((layer) => layer.guards.isEmpty())
      )
    }),
  )
}

/**
 * The id of the provider that DSH has been told to use.
 * @param {any} ctx
 * @param {'search' | 'fetch'} kind
 */
export function selected(ctx, kind) {
  return orNothing(() => ctx.web.config[`${kind}Provider`].get() ?? ctx.web[`${kind}ProviderEnv`])
}

/**
 * The other plugins that listen to an event.
 * @param {any} ctx
 * @param {string} event
 * @returns {string[]}
 */
function listeners(ctx, event) {
  /** @type {any[]} */
  const entries = (ctx.events._hooks[event] ?? []).map((/** @type {any} */ hook) => hook.ctx.fiber.entry)
  return entries.filter((entry) => entry !== ctx.fiber.entry).map((entry) => entry?.options?.name)
}

/**
 * @template T
 * @param {() => T} look
 */
function orNothing(look) {
  try {
    return look()
  } catch {
    return undefined
  }
}
