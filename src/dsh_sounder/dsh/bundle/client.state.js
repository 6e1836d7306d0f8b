// The form's traffic: DSH's settings and credentials, and the worker, which is reached through form.js.
window.__ModuleLoader__.load({
  id: 'dsh-sounder',
  chunk: 'client.state.js',
  factory: () => (parts) => {
    const { ctx, React, changesOf, credentialNames, isDirty, operations, readDraft, riskyPaths, secretsOf } = parts
    const TYPING_PAUSE_MS = 350
    const PATIENCE_MS = 5000
    const RETRY_MS = 15000 // each call to a failed worker starts its set-up again
    const row = ctx.configForms.get('web-search-sounder')

    async function ask(method, params, signal) {
      const response = await fetch('api/dsh-sounder', {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body: JSON.stringify({ method, params }),
        signal,
      })
      if (!response.ok) throw new Error(`DSH answered HTTP ${response.status}. Reload the page, or restart DSH.`)
      const { value, error } = await response.json()
      if (error !== undefined) throw new Error(error)
      return value
    }

    /** Never rejects: a worker that is slow or broken gives `notReady`, with its reason if it has one. */
    const review = (changes) =>
      ask('review', { changes }, AbortSignal.timeout(PATIENCE_MS)).catch((error) => ({
        notReady: { reason: error.name === 'TimeoutError' ? '' : error.message },
      }))

    function useStore(store) {
      const subscribe = React.useCallback((listener) => store.subscribe(listener), [store])
      return React.useSyncExternalStore(subscribe, () => store.getSnapshot())
    }

    const serviceKey = ({ id, values }) => `${id} ${values.backend}`

    /** The worker's last word on the draft, asked again until it answers. */
    function useReview(draft, saved) {
      const [answer, setAnswer] = React.useState(null)
      React.useEffect(() => {
        let current = true
        let timer = setTimeout(
          async function check() {
            const found = await review(isDirty(draft, saved) ? changesOf(draft, saved) : {})
            if (!current) return
            // While a value is wrong the worker describes no service, and what it said before stays on show.
            const facts = (found.services ?? []).map((service, index) => [serviceKey(draft.services[index]), service])
            setAnswer((earlier) => ({ ...found, draft, facts: { ...earlier?.facts, ...Object.fromEntries(facts) } }))
            if (found.notReady) timer = setTimeout(check, found.notReady.reason ? RETRY_MS : 0)
          },
          draft === saved ? 0 : TYPING_PAUSE_MS,
        )
        return () => {
          current = false
          clearTimeout(timer)
        }
      }, [draft, saved])
      return answer
    }

    /** Whether each credential is set. DSH never gives out their values. */
    function useCredentials(draft, saved) {
      const [known, setKnown] = React.useState({})
      const names = credentialNames(draft)
      React.useEffect(() => {
        const describe = async () => {
          const { ok, value } = await ctx.remote.credentials.describe(names)
          if (ok) setKnown((earlier) => ({ ...earlier, ...value }))
        }
        describe()
        return ctx.remote.$on('credentials/reference-updated', describe)
      }, [names.join(), saved])
      return known
    }

    /** Resolves to the key of a message in client.words.js. */
    async function save(draft, saved) {
      const typed = changesOf(draft, saved)
      const { notReady, refused, changes = typed, moved } = await review(typed)
      if (notReady ? riskyPaths(draft).length : refused) return 'correct'
      // Credentials go first, so that no search sees settings that name a key which is not there yet.
      for (const [name, secret] of Object.entries({ ...secretsOf(draft), ...moved })) {
        const { credentials } = ctx.remote
        const { ok } = await (secret === null ? credentials.unset(name) : credentials.set(name, secret))
        if (!ok) return 'keyRefused'
      }
      if (!(await row.mutate(operations(changes, draft, row.getSnapshot().base)))) return 'refused'
      return notReady ? 'savedUnchecked' : 'saved'
    }

    function useSettings(snapshot) {
      const fresh = () => {
        const saved = readDraft(row.getSnapshot())
        return { saved, draft: saved }
      }
      const [{ saved, draft }, setState] = React.useState(fresh)
      const [outcome, setOutcome] = React.useState(null)
      const dirty = isDirty(draft, saved)
      // A change made elsewhere shows at once, unless that would throw away what is being typed.
      React.useEffect(() => {
        if (!dirty) setState(fresh)
      }, [snapshot.revision])

      return {
        draft,
        saved,
        dirty,
        outcome,
        locked: !snapshot.writable || outcome === 'saving',
        review: useReview(draft, saved),
        credentials: useCredentials(draft, saved),
        change(update) {
          setOutcome(null)
          setState((state) => ({ ...state, draft: { ...state.draft, ...update(state.draft) } }))
        },
        discard() {
          setOutcome(null)
          setState(fresh)
        },
        async save() {
          setOutcome('saving')
          const result = await save(draft, saved).catch(() => 'refused')
          if (result.startsWith('saved')) setState(fresh)
          setOutcome(result)
        },
      }
    }

    return { ask, row, serviceKey, useSettings, useStore }
  },
})
