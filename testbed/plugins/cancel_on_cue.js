// Cancels the running tool call, as its time limit would, once the file `cue` exists.
import { existsSync, rmSync } from 'node:fs'

export function apply(ctx, { cue }) {
  ctx.on('tools/execute', async (exec, next) => {
    const [original, controller] = [exec.signal, new AbortController()]
    exec.signal = AbortSignal.any([original, controller.signal])
    const watch = setInterval(() => {
      if (!existsSync(cue)) return
      rmSync(cue)
      controller.abort({ kind: 'user' })
    }, 20)
    try {
      return await next()
    } finally {
      clearInterval(watch)
      exec.signal = original
    }
  })
}
