from tests.engine.sessions import log_lines, reply, step, user

PATH = "src/shop/prices.py"
LINES = [f"price_of_item_{number} = lookup({number * 7})" for number in range(1, 31)]
MADE = f"The file {PATH} has been updated."


def numbered(lines, first=1):
    return "\n".join(f"{number:6}\t{line}" for number, line in enumerate(lines, first))


def said(engine, role):
    """The text of each message in this role."""
    return [message.event.text for message in engine.prompt().messages if message.event.role == role]


def brought_back(engine):
    messages = [message for message in engine.prompt().messages if message.layer == "files"]
    assert all(message.event.role == "tool" for message in messages)
    return "\n".join(message.event.text.partition("[Not output of this call")[2] for message in messages)


def narrate(engine, text, output, **arguments):
    block = {"type": "tool_use", "id": f"toolu_{len(engine.context.log)}", "name": "shell", "input": arguments}
    engine.prompt()
    engine.add({"role": "assistant", "content": [{"type": "text", "text": text}, block]})
    engine.add({"role": "user", "content": [{"type": "tool_result", "tool_use_id": block["id"], "content": output}]})


def fold(engine):
    """Unrelated work, until all that came before it has left the raw tail."""
    for _ in range(2):
        before = engine.prompt() and engine.metrics.compactions
        while engine.prompt() and engine.metrics.compactions == before:
            step(engine, "shell", log_lines(len(engine.context.log), 60), command=f"echo {len(engine.context.log)}")


def back_after_a_fold(engine):
    fold(engine)
    reply(engine, f"The build passes. Next I will change price_of_item_5 in {PATH}.")
    user(engine, f"Yes, fix price_of_item_5 in {PATH}.")
    return brought_back(engine)
