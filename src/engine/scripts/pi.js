import { homedir } from "node:os";
import { fileURLToPath } from "node:url";
import { ask, textOf } from "./ask.js";

/**
 * @typedef {{toolName: string, toolCallId: string, parentToolCallId?: string, input: any}} ToolEvent
 * @typedef {{content: {type: string, text?: string}[], isError: boolean, structuredContent?: unknown}} Result
 * @typedef {{cwd: string, sessionManager: {getSessionId(): string}}} Context
 * @typedef {{
 *   on(event: string, handler: (event: any, context: Context) => unknown): void,
 *   getSessionName(): string | undefined,
 * }} Pi
 */

// The pi that started this one. Read once a process, since `session_start` replaces it.
const shared = /** @type {{onetreeParent?: string, onetreeEnded?: string}} */ (globalThis);
shared.onetreeParent ??= process.env.PI_SESSION_ID ?? "";

/** @param {string} path as the model typed it */
function expand(path) {
  return path.startsWith("file://") ? fileURLToPath(path) : path.replace(/^~(?=\/)/, homedir);
}

/** @param {ToolEvent} event */
function describe({ toolName, input }) {
  try {
    if (toolName === "bash") return { command: input.command };
    if (toolName === "write") return { writes: [expand(input.path)], content: input.content };
    if (toolName !== "edit") return undefined;
    /** @type {{oldText: string, newText: string}[]} */
    const edits = input.edits ?? [];
    return {
      writes: [expand(input.path)],
      replace: edits.map((edit) => ({ old: edit.oldText, new: edit.newText })),
    };
  } catch {
    // A handler that throws blocks the call; pi reports bad input better.
    return undefined;
  }
}

/** @param {Pi} pi */
export default function (pi) {
  /** @type {string | undefined} */
  let firstPrompt;
  /** The session that `/new` replaced. @type {string | undefined} */
  let predecessor;
  /** Notices of nested calls: the model reads only the outer result. @type {string[]} */
  const notices = [];

  /** @param {string} event @param {Context} context @param {object} [fields] */
  const send = (event, context, fields) =>
    ask({
      event,
      engine: "pi",
      session: context.sessionManager.getSessionId(),
      parent: shared.onetreeParent || undefined,
      predecessor,
      title: pi.getSessionName() || firstPrompt,
      cwd: context.cwd,
      ...fields,
    });

  pi.on("session_start", (event, context) => {
    // For sub-agents that an extension starts, and for shells before pi 0.82.
    process.env.PI_SESSION_ID = context.sessionManager.getSessionId();
    firstPrompt = undefined;
    predecessor = event.reason === "new" ? shared.onetreeEnded : undefined;
  });

  pi.on("input", (event) => {
    firstPrompt ??= event.text.trim().split("\n", 1)[0];
  });

  pi.on("tool_call", async (/** @type {ToolEvent} */ event, context) => {
    const call = describe(event);
    if (!call) return undefined;
    const answer = await send("before", context, { call: event.toolCallId, ...call });
    if (answer.notice) notices.push(answer.notice);
    return answer.refuse ? { block: true, reason: answer.refuse } : undefined;
  });

  pi.on("tool_result", async (/** @type {ToolEvent & Result} */ event, context) => {
    const call = describe(event);
    if (call) {
      const result = { output: textOf(event.content), failed: event.isError };
      const answer = await send("after", context, { call: event.toolCallId, ...call, ...result });
      if (answer.notice) notices.push(answer.notice);
    }
    if (event.parentToolCallId || notices.length === 0) return undefined;
    return {
      content: [...event.content, { type: "text", text: notices.splice(0).join("\n") }],
      structuredContent: event.structuredContent,
    };
  });

  pi.on("agent_end", (_, context) => send("idle", context));

  pi.on("session_shutdown", (event, context) => {
    // The next session gets an extension of its own.
    shared.onetreeEnded = context.sessionManager.getSessionId();
    return event.reason === "reload" ? undefined : send("end", context);
  });
}
