// What is typed, and the worker's last word on it (see ../form). It outlives the page, so leaving loses nothing.
window.__ModuleLoader__.load({
  id: 'dsh-sounder',
  chunk: 'client.state.js',
  factory:
    () =>
    ({ ctx, React, SERVICES, WORDS }) => {
      const TYPING_PAUSE_MS = 300
      const POLL_MS = 1000
      const LOADING_MS = 10000 // how long DSH may take to notice a saved file
      const BLANK = { parts: {} }

      /** The text in the page's language, from `{en, zh}`. */
      const local = (text) => text?.[ctx.locale.getSnapshot().active.startsWith('zh') ? 'zh' : 'en']
      const t = (word, values = {}) => local(WORDS[word]).replace(/\{(\w+)\}/g, (_, name) => values[name])

      /** @type {any} */
      let state = { draft: BLANK, reviewed: BLANK, stored: {} }
      const listeners = new Set()
      const store = {
        getSnapshot: () => state,
        subscribe: (listener) => (listeners.add(listener), () => listeners.delete(listener)),
      }
      function set(news) {
        state = { ...state, ...news }
        for (const listener of listeners) listener()
      }
      function useStore(source = store) {
        const subscribe = React.useCallback((listener) => source.subscribe(listener), [source])
        return React.useSyncExternalStore(subscribe, () => source.getSnapshot())
      }

      /** Never rejects: whatever goes wrong is a `failure`. */
      async function ask(method, params = {}) {
        try {
          const response = await fetch('api/dsh-sounder', {
            method: 'POST',
            headers: { 'content-type': 'application/json' },
            body: JSON.stringify({ method, params }),
          })
          const { value, error } = response.ok ? await response.json() : { value: null, error: `HTTP ${response.status}` }
          if (error) throw new Error(error)
          return value
        } catch (error) {
          return { failure: WORDS.no_answer, detail: error.message }
        }
      }

      /** With which of its credentials are set. DSH never gives out their values. */
      async function review(draft) {
        const view = await ask('review', { draft })
        if (view.failure) return { trouble: view }
        const names = Object.values(view.parts).flatMap((part) => part.credentials.flatMap(({ name }) => name ?? []))
        const { value } = await ctx.remote.credentials.describe(names).catch(() => ({}))
        return { view, reviewed: draft, trouble: null, stored: { ...state.stored, ...value } }
      }

      let turn = 0
      /** Asks until the worker answers, and while the form is open. A later call takes over. */
      async function refresh(pause = 0) {
        const mine = ++turn
        for (; ; pause = POLL_MS) {
          await sleep(pause)
          if (mine !== turn || !listeners.size || state.saving) return
          const setup = await ask('setup')
          const news = setup.phase === 'ready' ? await review(state.draft) : { trouble: setup.failure && setup }
          if (mine !== turn) return
          set({ ...news, setup })
          if ('view' in news) return
        }
      }

      function change(draft, pause = 0) {
        if (state.saving) return
        const seen = state.draft.seen ?? state.view?.seen
        set({ draft: draft === BLANK ? draft : { ...state.draft, ...draft, seen }, outcome: null, trial: null })
        refresh(pause)
      }

      /** `kind` is `values` or `secrets`. Another service starts with a blank card. */
      function type(id, kind, key, text, pause = TYPING_PAUSE_MS) {
        const { values, isCard } = partOf(id)
        // Typed before the saved card is known, it is meant for the service that was on show.
        const start = isCard && !state.view ? { values: { backend: values.backend } } : {}
        const typed = key === 'backend' ? {} : (state.draft.parts[id] ?? start)
        change({ parts: { ...state.draft.parts, [id]: { ...typed, [kind]: { ...typed[kind], [key]: text } } } }, pause)
      }

      /** One part as it is drawn: the worker's view of it, under what has been typed since. */
      function partOf(id) {
        const typed = state.draft.parts[id] ?? {}
        const isCard = id !== 'top' && id !== 'rerank'
        const backend = typed.values?.backend
        const current = backend === state.reviewed.parts[id]?.values?.backend && state.view?.parts[id]
        const drawn = current || { credentials: [], problems: {}, ...(isCard && SERVICES[backend ?? 'auto']) }
        const values = { backend: 'auto', ...drawn.values, ...typed.values }
        return { ...drawn, id, isCard, values, secrets: typed.secrets ?? {} }
      }

      const isDirty = () => state.draft !== BLANK && (state.reviewed !== state.draft || state.view.dirty)

      async function save() {
        const { draft } = state
        turn++
        set({ saving: true, outcome: null })
        const { failure, secrets } = await ask('save', { draft })
        if (failure) {
          const outcome = () => t('not_saved', { reason: local(failure) })
          return set({ ...(await review(draft)), saving: false, outcome, failed: true })
        }
        const refused = []
        for (const [name, secret] of Object.entries(secrets)) {
          const { credentials } = ctx.remote
          const done = await (secret === null ? credentials.unset(name) : credentials.set(name, secret)).catch(() => {})
          if (!done?.ok) refused.push(name)
        }
        /** @type {any} */
        let news = await review(BLANK)
        for (const end = Date.now() + LOADING_MS; !news.view?.inEffect && Date.now() < end; await sleep(150)) {
          news = await review(BLANK)
        }
        const word = refused.length ? 'key_refused' : news.view?.inEffect ? 'saved' : 'saved_restart'
        const outcome = () => t(word, { name: refused.join(', ') })
        set({ ...news, draft: BLANK, saving: false, outcome, failed: refused.length > 0 })
      }

      async function test(query) {
        const running = { running: true }
        set({ trial: running })
        const trial = await ask('test', { draft: state.draft, query })
        set({ tested: trial, ...(state.trial === running && { trial }) }) // an edit has made it stale
      }

      const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms))

      // The desktop app would show no question, and only refuse to close.
      addEventListener('beforeunload', (event) => {
        if (isDirty() && !navigator.userAgent.includes('Electron')) event.preventDefault()
      })

      const discard = () => change(BLANK)
      const forget = () => set({ draft: BLANK, reviewed: BLANK, view: null, setup: null, outcome: null, trial: null })
      return { ask, change, discard, forget, isDirty, local, partOf, refresh, save, set, t, test, type, useStore }
    },
})
