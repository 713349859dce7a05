#!/usr/bin/env node
// The npm package's command. It starts the binary in this platform's optional dependency.
"use strict";

const { spawn } = require("node:child_process");
const { isatty } = require("node:tty");

const holder = `@mcpvouch/${process.platform}-${process.arch}`;

/** @param {string} why @returns {never} */
function giveUp(why) {
  console.error(`error: ${why}`);
  process.exit(1);
}

/** @returns {string} */
function binary() {
  const fromSource = "build it from source with Rust";
  if (!(holder in require("./package.json").optionalDependencies)) {
    giveUp(`mcpvouch has no binary for ${process.platform} on ${process.arch}; ${fromSource}`);
  }
  try {
    return require.resolve(`${holder}/mcpvouch${process.platform === "win32" ? ".exe" : ""}`);
  } catch {
    giveUp(`${holder} is not installed; install again with optional dependencies, or on Linux without glibc, ${fromSource}`);
  }
}

const child = spawn(binary(), process.argv.slice(2), { stdio: "inherit" });
child.on("error", (error) => giveUp(`cannot start the binary in ${holder}: ${error.message}`));

// A terminal sends Ctrl-C to both processes, and a second one would cut the cleaning up short.
const fromTerminal = isatty(2) || process.platform === "win32";
process.on("SIGINT", () => fromTerminal || child.kill("SIGINT"));
for (const signal of /** @type {const} */ (["SIGTERM", "SIGHUP"])) {
  process.on(signal, () => child.kill(signal));
}

child.on("exit", (status, signal) => {
  process.exitCode = status ?? 1;
  if (signal) {
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
  }
});
