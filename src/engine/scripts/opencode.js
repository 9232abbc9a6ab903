import { resolve } from "node:path";
import { ask, textOf } from "./ask.js";

/**
 * @typedef {{title?: string, parentID?: string, directory?: string, location?: {directory: string}}} Session
 * @typedef {{tool: string, session: string, call: string, input: any}} Call
 */

/** @param {Call} call @param {string} cwd */
function describe({ tool, input }, cwd) {
  const writes = [input?.filePath ?? input?.path];
  switch (tool) {
    case "bash":
    case "shell":
      return { command: input?.command, cwd: resolve(cwd, String(input?.workdir ?? ".")) };
    case "write":
      return { writes, content: input?.content };
    case "edit":
      return {
        writes,
        replace: [{ old: input?.oldString, new: input?.newString, all: input?.replaceAll }],
      };
    case "apply_patch":
    case "patch":
      return { patch: input?.patchText };
    case "task":
    case "subagent":
      // It changes nothing itself, but a sub-agent is named after its parent.
      return {};
    default:
      return undefined;
  }
}

/**
 * What OpenCode 1 and 2 have in common.
 * @param {string} directory
 * @param {(id: string) => Promise<Session | undefined>} lookUp
 */
function connect(directory, lookUp) {
  /** @type {Map<string, {parent?: string}>} */
  const callers = new Map();
  /** By session, the notices that wait for a result to go with. @type {Map<string, string[]>} */
  const held = new Map();
  /** By session, the first prompt's first line. @type {Map<string, string>} */
  const headlines = new Map();
  /** OpenCode does not wait for event handlers, so the next call does. @type {unknown} */
  let events;

  /** @param {string} event @param {Call} call @param {object} [result] */
  async function send(event, call, result) {
    if (!describe(call, directory)) return;
    const session = await lookUp(call.session).catch(() => undefined);
    const caller = {
      engine: "opencode",
      session: call.session,
      parent: session?.parentID,
      title: session?.title?.startsWith("New session - ")
        ? headlines.get(call.session)
        : session?.title,
      cwd: session?.location?.directory ?? session?.directory ?? directory,
    };
    callers.set(call.session, caller);
    const fields = { ...caller, ...describe(call, caller.cwd), ...result };
    const { notice, refuse } = await ask({ event, call: call.call, ...fields });
    if (notice) held.set(call.session, [...(held.get(call.session) ?? []), notice]);
    if (refuse) throw new Error(refuse);
  }

  return {
    /** @param {string} session @param {string} text */
    prompted(session, text) {
      // `run` puts its argument in quotes.
      const [line] = text.trim().replace(/^"|"$/g, "").split("\n");
      if (line && !headlines.has(session)) headlines.set(session, line);
    },
    /** @param {Call} call */
    async before(call) {
      await events;
      await send("before", call);
    },
    /** @param {Call} call @param {{output: string, failed?: boolean, running?: boolean}} result */
    async after(call, result) {
      // A sub-agent's report may name its own files before its end has been sent.
      if (!["task", "subagent"].includes(call.tool)) await send("after", call, result);
      await events;
      const notices = result.failed ? undefined : held.get(call.session);
      if (notices) held.delete(call.session);
      return notices?.join("\n");
    },
    /** A background command has ended. @param {Call} call @param {string} output */
    finished(call, output) {
      events = Promise.all([events, send("after", call, { output })]);
    },
    /** A sub-agent ends with its turn. @param {string} session */
    idle(session) {
      const caller = callers.get(session);
      if (!caller) return;
      events = Promise.all([events, ask({ event: caller.parent ? "end" : "idle", ...caller })]);
    },
    async close() {
      await events;
      for (const caller of callers.values()) await ask({ event: "end", ...caller });
    },
  };
}

/** OpenCode 1. @param {{directory: string, client: any}} context */
async function server({ directory, client }) {
  const onetree = connect(
    directory,
    async (id) => (await client.session.get({ path: { id } })).data,
  );
  /** @param {any} event @param {unknown} input */
  const call = (event, input) => ({
    tool: event.tool,
    session: event.sessionID,
    call: event.callID,
    input,
  });
  /** @type {Record<string, (event: any, output: any) => Promise<void>>} */
  const hooks = {
    "chat.message": async (event, { parts }) => onetree.prompted(event.sessionID, textOf(parts)),
    "tool.execute.before": (event, { args }) => onetree.before(call(event, args)),
    "tool.execute.after": async (event, result) => {
      if (typeof result?.output !== "string") return;
      const notice = await onetree.after(call(event, event.args), { output: result.output });
      if (notice) result.output += `\n${notice}`;
    },
    "shell.env": async (event, { env }) => {
      // OpenCode 2 sets this itself.
      if (event.sessionID) env.OPENCODE_SESSION_ID = event.sessionID;
    },
    event: async ({ event }) => {
      if (event.type === "session.idle") onetree.idle(event.properties.sessionID);
    },
    dispose: onetree.close,
  };
  return hooks;
}

/** OpenCode 2. Version 1 calls this too, with no tool hooks. @param {any} context */
async function setup(context) {
  if (!context.tool?.hook) return undefined;
  const onetree = connect(context.location.directory, async (sessionID) =>
    context.session.get({ sessionID }),
  );
  /** @param {any} event */
  const call = (event) => ({
    tool: event.tool,
    session: event.sessionID,
    call: event.id,
    input: event.input,
  });
  /** By shell id. @type {Map<string, Call>} */
  const background = new Map();
  await context.tool.hook("execute.before", (/** @type {any} */ event) =>
    onetree.before(call(event)),
  );
  await context.tool.hook("execute.after", async (/** @type {any} */ event) => {
    const failed = event.status !== "completed";
    const content = event.result?.content ?? [];
    const blocks = typeof content === "string" ? [{ type: "text", text: content }] : content;
    const running = event.result?.output?.status === "running";
    if (running) background.set(event.result.output.shellID, call(event));
    const text = await onetree.after(call(event), { output: textOf(blocks), failed, running });
    if (text) event.result = { ...event.result, content: [...blocks, { type: "text", text }] };
  });
  const watch = async () => {
    for await (const event of context.event.subscribe()) {
      if (/^session\.execution\.(succeeded|failed|interrupted)$/.test(event.type)) {
        onetree.idle(event.data.sessionID);
      } else if (event.type === "session.inbox.enqueued") {
        const { metadata, text } = event.data.item.payload ?? {};
        const started = background.get(metadata?.shellID);
        if (started) onetree.finished(started, text);
        background.delete(metadata?.shellID);
      }
    }
  };
  watch().catch(() => {});
  return onetree.close;
}

export default { id: "onetree", server, setup };
