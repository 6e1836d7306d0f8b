// Refuses web_fetch in one of the ways that DSH offers: `config.by` is hook, wrapper or guard.

export const inject = ['tools']

export function apply(ctx, { by }) {
  const gated = (exec) => exec.name === 'web_fetch'
  if (by === 'guard') ctx.tools.guard((exec) => (gated(exec) ? 'Not here.' : undefined))
  if (by === 'hook') ctx.on('tools/pre-execute', (exec, next) => (gated(exec) ? { kind: 'deny', reason: 'No.' } : next()))
  if (by === 'wrapper') ctx.on('tools/execute', (exec, next) => (gated(exec) ? Promise.reject(new Error('No.')) : next()))
}
