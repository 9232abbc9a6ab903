import { execFile } from "node:child_process";

const PROGRAM = "onetree";

/**
 * Sends one event to `onetree hook native`. Never fails: without an answer, the call goes ahead.
 * @param {object} event
 * @returns {Promise<{notice?: string, refuse?: string}>}
 */
export function ask(event) {
  const answer = new Promise((resolve) => {
    const limits = { timeout: 30_000, killSignal: /** @type {const} */ ("SIGKILL") };
    const child = execFile(PROGRAM, ["hook", "native"], limits, (_, stdout) => resolve(stdout));
    child.stdin?.on("error", () => {}).end(JSON.stringify(event));
  });
  return answer.then((text) => JSON.parse(text) ?? {}).catch(() => ({}));
}

/**
 * The text in a tool result's blocks.
 * @param {{text?: string}[]} blocks
 */
export function textOf(blocks) {
  return blocks.map((block) => block.text ?? "").join("\n");
}
