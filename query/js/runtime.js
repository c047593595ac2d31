// Evaluated once in each sandbox context, before the script. It defines the globals that design
// functions use, and evaluates to the object through which the child process drives the script.
// The lines that it returns are described in protocol.hpp.
//
// The script shares these globals and may replace any of them. Whatever shapes a line is therefore
// captured here first, and the server checks the rest.
(() => {
  'use strict';

  const { parse, stringify } = JSON;
  const { freeze, hasOwn, isFrozen } = Object;
  const { toString } = Object.prototype;
  const { isArray } = Array;
  const { now } = Date;
  const { apply } = Reflect;
  const evaluate = eval;
  const FunctionFromText = Function;

  const MAX_LOGS_PER_REQUEST = 20;
  const MAX_MESSAGE_LENGTH = 1000;
  const MAX_STEP_LENGTH = 1 << 20;
  const MAX_SCANNED_LENGTH = 4096;

  /**
   * What a source needs in order to change an object, or to ask whether it could. Freezing costs
   * twice as much as parsing, so a script with none of these is spared it. A miss does no harm to
   * others: a document that scripts share is always frozen.
   */
  const SIGNS_OF_WRITING = [
    /(\.\s*[\w$]+|[\])}])\s*([-+*/%&|^?]{1,2}|<<|>>>?)?=(?![=>])/,
    /(\.\s*[\w$]+|[\])])\s*(\+\+|--)|(\+\+|--)[\s\w$(]+[.[]/,
    /\b(push|pop|shift|unshift|splice|sort|reverse|fill|copyWithin)\b/,
    /\b(delete|with|require|Reflect)\b|\bObject\b(?!\.(keys|values|entries)\b)/,
  ];

  /**
   * What a source needs in order to tell an object of another context from one of its own, or to
   * change what its own objects inherit. A script with any of these shares no documents.
   */
  const SIGNS_OF_PROTOTYPES =
    /[Pp]rototype|\b(instanceof|constructor|__proto__|require|Reflect)\b|\bObject\b(?!\.(keys|values|entries)\b)/;

  /** @type {Function} */
  let script;
  let mayWrite = true;
  let mayShare = false;
  /** @type {any} The object in which `require` resolves paths. */
  let library;
  /** @type {Map<string, {id: string, exports: unknown}>} */
  const modules = new Map();
  /** @type {unknown[][]} */
  let emitted = [];
  /** @type {unknown[][]} */
  let indexed = [];
  let lines = '';
  let logsLeft = MAX_LOGS_PER_REQUEST;

  /**
   * A logged or thrown value as a JSON string.
   * @param {unknown} value
   */
  function describe(value) {
    try {
      // A method of a shared document throws the errors of another context.
      const isError = value instanceof Error || apply(toString, value, []) === '[object Error]';
      const text = typeof value === 'string' || isError ? value : stringify(value);
      return stringify(`${String(text).slice(0, MAX_MESSAGE_LENGTH)}`);
    } catch {
      return '"a value that cannot be printed"';
    }
  }

  /**
   * The line for a thrown value. Lack of memory depends on more than the item, so it ends the request.
   * @param {string} letter
   * @param {unknown} error
   */
  function failure(letter, error) {
    const text = describe(error);
    return text === '"RangeError: Out of memory"' ? 'm\n' : `${letter}${text}\n`;
  }

  /**
   * Loads a CommonJS module. A module in a cycle sees what the other has exported so far.
   * @param {string} path
   * @param {string} from The id of the module that asks, or '' for the script.
   */
  function load(path, from) {
    const names = path.startsWith('.') ? from.split('/').slice(0, -1) : [];
    for (const name of path.split('/')) {
      if (name === '..' && names.length > 0) names.pop();
      else if (name !== '.') names.push(name);
    }
    const id = names.join('/');
    const known = modules.get(id);
    if (known) return known.exports;

    const source = names.reduce((at, name) => (at && hasOwn(at, name) ? at[name] : null), library);
    if (typeof source !== 'string') throw new Error(`require: there is no module "${path}"`);
    const module = { id, exports: {} };
    modules.set(id, module);
    try {
      const body = new FunctionFromText('module', 'exports', 'require', source);
      const require = (/** @type {string} */ inner) => load(inner, id);
      body.call(module.exports, module, module.exports, require);
    } catch (error) {
      modules.delete(id);
      throw error;
    }
    return module.exports;
  }

  /**
   * A source may end with a nameless `function (doc) {}` where a statement belongs, which is not
   * JavaScript. `0,` before the right `function` makes that an expression, and before any other
   * leaves the error in place, so the engine's own parser can find the spot.
   * @param {string} source
   */
  function asProgram(source) {
    const starts = Array.from(source.matchAll(/\b(async\s+)?function\b/g), (match) => match.index);
    let cause;
    for (const start of [-1, ...starts.slice(0, 1), ...starts.slice(1).reverse()]) {
      const program = start < 0 ? source : `${source.slice(0, start)} 0,${source.slice(start)}`;
      try {
        new FunctionFromText(program);
        return program;
      } catch (error) {
        if (!cause || /must have a name/.test(`${cause}`)) cause = error;
      }
    }
    throw cause;
  }

  /**
   * Documents are read-only, as in CouchDB.
   * @param {any} value An array or an object.
   */
  function deepFreeze(value) {
    if (isArray(value)) {
      for (let i = 0; i < value.length; i++) {
        const inner = value[i];
        if (typeof inner === 'object' && inner !== null) deepFreeze(inner);
      }
    } else {
      for (const name in value) {
        const inner = value[name];
        if (typeof inner === 'object' && inner !== null && hasOwn(value, name)) deepFreeze(inner);
      }
    }
    return freeze(value);
  }

  /** @param {object} doc */
  function visit(doc) {
    emitted = [];
    indexed = [];
    script(mayWrite && !isFrozen(doc) ? deepFreeze(doc) : doc);
  }

  /**
   * `{value}` with what `action` returns, or the refusal that it throws, as in `{forbidden: 'why'}`.
   * @param {() => unknown} action
   */
  function verdict(action) {
    try {
      return { value: action() };
    } catch (/** @type {any} */ error) {
      if (error?.forbidden !== undefined) return { forbidden: error.forbidden };
      if (error?.unauthorized !== undefined) return { unauthorized: error.unauthorized };
      if (error?.error === 'not_found') return { not_found: error.reason ?? 'missing' };
      if (error?.[0] === 'error' && error[1] === 'not_found') return { not_found: error[2] };
      throw error;
    }
  }

  /** @type {any} What the items of a request have in common. */
  let shared;

  /** @type {Record<string, (item: any) => unknown>} What each command makes of one item. */
  const commands = {
    compile: () => true,
    map: (doc) => (visit(doc), emitted),
    index: (doc) => (visit(doc), indexed),
    reduce: (item) => script(item[0], item[1], item[2]),
    filter: (doc) => !!apply(script, library, [doc, shared]),
    validate: (item) =>
      verdict(() => void apply(script, library, [item[0], item[1], shared[0], shared[1]])),
    update: (item) => verdict(() => apply(script, library, item)),
  };

  /**
   * Takes away every way to turn text into code, so that a document's text cannot become any. Each
   * kind of function has a constructor of its own that does.
   */
  function forbidEval() {
    /** @param {string} name */
    const refusal = (name) =>
      function () {
        throw new EvalError(`${name}() is not allowed in a design function`);
      };
    for (const sample of [() => {}, async () => {}, function* () {}, async function* () {}]) {
      const prototype = Object.getPrototypeOf(sample);
      const { name } = prototype.constructor;
      const value = Object.defineProperty(refusal(name), 'name', { value: name });
      value.prototype = prototype;
      Object.defineProperty(prototype, 'constructor', { value });
    }
    Object.assign(globalThis, { eval: refusal('eval'), Function: refusal.constructor });
    for (const name of ['ShadowRealm', 'WebAssembly']) Reflect.deleteProperty(globalThis, name);
  }

  forbidEval();
  Object.assign(globalThis, {
    isArray,
    toJSON: stringify,
    require: (/** @type {string} */ path) => load(path, ''),
    emit(/** @type {unknown} */ key, /** @type {unknown} */ value) {
      emitted[emitted.length] = [key, value];
    },
    index(/** @type {unknown[]} */ ...call) {
      indexed[indexed.length] = [call[0], call[1], call[2], call[3]];
    },
    log(/** @type {unknown} */ message) {
      if (logsLeft-- <= 0) return;
      const text = describe(message);
      lines += `l${text}\n`;
    },
    sum(/** @type {any} */ values) {
      let total = 0;
      for (const name in values) total += values[name];
      return total;
    },
  });

  let command = commands.compile;
  /** @type {unknown[]} */
  let items = [];
  let next = 0;

  /**
   * Returns the lines of the next few milliseconds' work, and then a `+` if items are left. Each step
   * shows the server progress, which is how its time limit applies to an item and not to a batch.
   */
  function step() {
    const tick = now() >> 2;
    do {
      let line;
      try {
        line = `r${stringify(command(items[next++])) ?? 'null'}\n`;
      } catch (error) {
        line = failure('t', error);
      }
      lines += line;
    } while (next < items.length && lines.length < MAX_STEP_LENGTH && now() >> 2 === tick);
    const done = lines;
    lines = '';
    if (next < items.length) return `${done}+`;
    items = [];
    return done;
  }

  return {
    /**
     * Returns '' or the line that says why there is no function.
     * @param {string} sourceJson
     * @param {string} libraryJson
     */
    compile(sourceJson, libraryJson) {
      try {
        library = parse(libraryJson || '{}');
        const source = parse(sourceJson);
        mayWrite =
          source.length > MAX_SCANNED_LENGTH || SIGNS_OF_WRITING.some((sign) => sign.test(source));
        mayShare = !SIGNS_OF_PROTOTYPES.test(source);
        script = evaluate(asProgram(source));
        if (typeof script === 'function') return '';
        return 'c"The source must end with a function expression, such as function (doc) {...}."\n';
      } catch (error) {
        return failure('c', error);
      }
    },

    /**
     * Takes a request's items, and returns the first `step`.
     * @param {string} name
     * @param {string} sharedJson
     * @param {string | [string, unknown[]?]} input The items' JSON. If several scripts get the same,
     *   it is in a pair, whose second half the first of them fills for the others.
     */
    begin(name, sharedJson, input) {
      command = commands[name];
      if (typeof input === 'string') items = parse(input);
      else items = mayShare ? (input[1] ??= deepFreeze(parse(input[0]))) : parse(input[0]);
      shared = sharedJson ? parse(sharedJson) : undefined;
      // One document's validation must not change whom the next one is judged for.
      if (name === 'validate') deepFreeze(shared);
      next = 0;
      logsLeft = MAX_LOGS_PER_REQUEST;
      return step();
    },

    step,
  };
})();
