// The places where a Python or uv may be.

import { existsSync, readdirSync, statSync } from 'node:fs'
import { delimiter, isAbsolute, join } from 'node:path'

/** @typedef {import('./runtime.js').Env} Env */
/** @typedef {import('./runtime.js').Launch} Launch */

const WINDOWS = process.platform === 'win32'
const PYTHON_NAMES = ['python3.14', 'python3.13', 'python3.12', 'python3.11', 'python3', 'python', 'py']

/** @param {Launch} launch */
export function pythons(launch) {
  return [...desktopPythons(launch), ...programs(PYTHON_NAMES, launch.env)]
}

/**
 * @param {string} name a full path, or a name on PATH
 * @param {Env} env
 */
export function program(name, env) {
  return isAbsolute(name) ? [name, `${name}.exe`].find(isFile) : programs([name], env).at(0)
}

/**
 * The sentence that says how to get a Python on this system.
 * @param {boolean} hasOlder
 */
export function noPython(hasOlder) {
  const desktop = { win32: 'winget install Python.Python.3.13', darwin: 'brew install python@3.13' }[process.platform]
  if (desktop) return { id: 'no_python_desktop', values: { command: desktop } }
  let command = `sudo ${existsSync('/etc/redhat-release') ? 'dnf' : 'apt'} install python3-pip`
  if (existsSync('/etc/arch-release')) command = 'sudo pacman -S python'
  // A system that ships an older Python has no newer one to offer, but uv fetches its own.
  if (hasOlder) command = 'python3 -m pip install --user uv'
  return { id: 'no_python', values: { command } }
}

/**
 * The desktop app carries a Python. DSH documents none of these places, so each is only probed.
 * @param {Launch} launch
 */
function desktopPythons({ ctx, home, env }) {
  const roots = [
    env.DSH_PRIMARY_RUNTIME,
    env.DSH_BUNDLED_PRIMARY_RUNTIME,
    ctx.get('profileContext')?.name === 'desktop' ? process.argv[4] : undefined,
    join(home, 'dsh-runtimes', 'dsh-primary-runtime'),
  ]
  const inside = join('dependencies', 'python', WINDOWS ? 'python.exe' : 'bin/python3')
  return roots.flatMap((root) => (root && isAbsolute(root) ? [join(root, inside)] : [])).filter(isFile)
}

/**
 * Full paths only: a relative PATH entry, like Windows' own lookup, would reach into the open project.
 * @param {string[]} names
 * @param {Env} env
 */
function programs(names, env) {
  const path = Object.entries(env).find(([name]) => name.toUpperCase() === 'PATH')?.[1] ?? ''
  const user = env.HOME ?? env.USERPROFILE
  // An app started from the Dock or a menu lacks what the shell adds to PATH.
  const usual = [
    ...(user ? [join(user, '.local', 'bin')] : []),
    ...(process.platform === 'darwin' ? ['/opt/homebrew/bin', '/usr/local/bin'] : []),
    // Python's own installer leaves PATH alone unless it is asked.
    ...(WINDOWS && env.LOCALAPPDATA ? within(join(env.LOCALAPPDATA, 'Programs', 'Python')).reverse() : []),
  ]
  const folders = [...new Set([...path.split(delimiter), ...usual])].filter(isAbsolute)
  return (
    names
      .flatMap((name) => folders.map((folder) => join(folder, WINDOWS ? name.replace(/(\.exe)?$/i, '.exe') : name)))
      // Apple's is too old, and running it opens a dialog that offers the developer tools.
      .filter((file) => isFile(file) && !(process.platform === 'darwin' && file === '/usr/bin/python3'))
  )
}

/** @param {string} path */
function isFile(path) {
  try {
    return statSync(path).isFile()
  } catch (error) {
    // The Microsoft Store's aliases can be run, but not inspected.
    return WINDOWS && /** @type {NodeJS.ErrnoException} */ (error).code === 'EACCES'
  }
}

/** @param {string} folder */
function within(folder) {
  try {
    return readdirSync(folder).map((name) => join(folder, name))
  } catch {
    return []
  }
}
