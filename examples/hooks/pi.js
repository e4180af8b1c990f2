// Puts what you typed back after each of Pi's compactions. Copy it to ~/.pi/agent/extensions/.
export default (pi) => {
  pi.on("session_compact", async (_, ctx) => {
    const { stdout } = await pi.exec("ppe-eval", ["rules", ctx.sessionManager.getSessionFile()]);
    if (stdout) pi.sendMessage({ customType: "my-words", content: stdout, display: false }, { triggerTurn: false });
  });
};
