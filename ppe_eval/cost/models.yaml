# What genai-prices does not say about a model. Every entry that matches a name applies, in order.
# A file named by PPE_EVAL_MODELS has the same form and applies last: see docs/cost.md.
models:
  - match: ["*claude*"]
    cache: anthropic
    lifetime: 300
    minimum: 512
    token_scale: 1.57
  - match: ["*claude-3*", "*claude-*-4*"]
    minimum: 1024
    token_scale: 1.24
  - match: ["*claude-opus-4-[78]*"]
    token_scale: 1.57
  - match: ["*claude-sonnet-5", "*claude-sonnet-5-20*"]
    minimum: 1024
  - match: ["*claude-opus-4-7*"]
    minimum: 2048
  - match: ["*claude-opus-4-[56]*", "*claude-haiku-4-5*"]
    minimum: 4096
  - match: ["*claude-opus-4-6*"]
    fast_factor: 6
  - match: ["*claude-opus-4-8*", "*claude-opus-5", "*claude-opus-5-20*"]
    fast_factor: 2

  - match: ["gpt-5.[6-9]*", "gpt-[6-9]*"]
    cache: openai
    long_write_factor: 2.5
  - match: ["gpt-5.5*"]
    interval: 512  # OpenAI's guide says 2,048, but logged reads rise in steps of 512
