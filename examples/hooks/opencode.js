// Adds what you typed to each of OpenCode's summaries. Copy it to ~/.config/opencode/plugins/.
export const MyWords = async ({ $ }) => {
  const store = `${process.env.XDG_DATA_HOME || `${process.env.HOME}/.local/share`}/opencode/opencode.db`;
  const summarising = new Set();
  return {
    "experimental.session.compacting": async ({ sessionID }) => void summarising.add(sessionID),
    "experimental.text.complete": async ({ sessionID }, output) => {
      if (!summarising.delete(sessionID)) return;
      output.text += `\n\n${await $`ppe-eval rules ${store}/${sessionID}`.nothrow().text()}`;
    },
  };
};
