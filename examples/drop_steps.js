// A strategy as a program: when the history is over the budget, drop the agent's oldest steps.
//
//   ppe-eval run --suite next-action --strategy "cmd:node examples/drop_steps.js" --strategy ppe

const readline = require("node:readline");

const LEVEL = 0.5; // of the budget: falling this far makes the next edit, and the next loss of the cache, rare

function choose({ messages, tokens, budget }) {
  const total = tokens.reduce((sum, size) => sum + size, 0);
  let excess = total > budget ? total - LEVEL * budget : 0;
  const kept = [];
  messages.forEach((message, position) => {
    if (excess > 0 && message.role !== "user") excess -= tokens[position];
    else kept.push(position); // a position keeps that message; an object would be a new or rewritten one
  });
  return kept;
}

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const question = JSON.parse(line);
  console.log(JSON.stringify({ id: question.id, messages: choose(question) }));
});
