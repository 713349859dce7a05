// Node looks for a package in every folder above the one that asks, so an optional import could
// load code that is not locked. This ends the search at the store's tree.
const Module = require("node:module");
const { sep } = require("node:path");
const { pathToFileURL } = require("node:url");
const { isMainThread } = require("node:worker_threads");

const inside = (path) => (path + sep).startsWith(__dirname + sep);
const foldersFor = Module._nodeModulePaths;
Module._nodeModulePaths = (from) => foldersFor(from).filter((it) => inside(it) || !inside(from));

function fenced(tree, specifier, context, found) {
  const isName = !/^([./]|[a-z]+:)/i.test(specifier);
  const leaves = found.url.startsWith("file:") && !found.url.startsWith(tree);
  if (isName && leaves && context.parentURL?.startsWith(tree)) {
    const error = new Error(`Cannot find package '${specifier}' in the lock`);
    throw Object.assign(error, { code: "ERR_MODULE_NOT_FOUND" });
  }
  return found;
}

const tree = pathToFileURL(__dirname + sep).href;
if (Module.registerHooks) {
  const resolve = (name, context, next) => fenced(tree, name, context, next(name, context));
  Module.registerHooks({ resolve });
} else if (isMainThread) {
  const hook = `export const resolve = async (name, context, next) =>
    (${fenced})(${JSON.stringify(tree)}, name, context, await next(name, context));`;
  Module.register(`data:text/javascript,${encodeURIComponent(hook)}`);
}
