// Runs the bridge's set-up under plain Node, and prints the states that the form would have seen.
// Usage: node set_up.js BRIDGE_FOLDER_URL [MIRROR]

const [bridge, mirror] = process.argv.slice(2)
const { launchEnvironment } = await import(`${bridge}/environment.js`)
const { SetUp } = await import(`${bridge}/runtime.js`)

const ctx = { get: () => ({ getFrom() {}, get() {} }) }
const setUp = new SetUp()
const states = new Set()
const look = () => states.add(JSON.stringify(setUp.state))
const watch = setInterval(look, 2)

setUp.useMirror(mirror)
const outcome = await setUp
  .workerCommand({ ctx, ...launchEnvironment(ctx), signal: new AbortController().signal })
  .catch(({ message }) => ({ message }))
clearInterval(watch)
look()
console.log(JSON.stringify({ ...outcome, states: [...states].map((state) => JSON.parse(state)) }))
